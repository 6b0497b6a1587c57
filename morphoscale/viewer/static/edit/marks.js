// Lines on the movie that show on bright and dark ground alike. `px` is one screen pixel.

const INK = "#ff4fd8";

export function stroke(ctx, px, trace, { dashed = false, colour = INK } = {}) {
  ctx.save();
  ctx.beginPath();
  trace();
  ctx.setLineDash(dashed ? [5 * px, 4 * px] : []);
  for (const [style, width] of [["#000", 4], [colour, 2]]) {
    Object.assign(ctx, { strokeStyle: style, lineWidth: width * px });
    ctx.stroke();
  }
  ctx.restore();
}

export function ring(ctx, px, y, x, radius, dashed) {
  stroke(ctx, px, () => ctx.arc(x, y, radius, 0, 2 * Math.PI), { dashed });
}
