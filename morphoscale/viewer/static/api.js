// Asking the server, and telling the user when that fails.

const TYPES = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  float32: Float32Array,
};
const SHOWN_MS = 6000;

export function query(params = {}) {
  const pairs = Object.entries(params).flatMap(([name, value]) =>
    [value].flat().map((v) => [name, v]),
  );
  return new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")).toString();
}

export const url = (path, params) => `api/${path}?${query(params)}`;

// The server's refusal, or its silence, in words for the user.
export class Problem extends Error {}

export async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Problem("The viewer does not answer. Is `morphoscale view` still running?");
  });
  if (response.ok) return response;
  const isJson = response.headers.get("content-type") === "application/json";
  const detail = isJson ? (await response.json()).detail : await response.text();
  throw new Problem(Array.isArray(detail) ? `${detail[0].loc.at(-1)}: ${detail[0].msg}` : detail);
}

const json = (address, options) =>
  busy(request(address, options).then((response) => response.json()));

export const get = (path, params) => json(url(path, params));

export const post = (path, params, body) =>
  json(url(path, params), {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body ?? {}),
  });

// The reverse of `responses.packet`.
export function unpack(buffer) {
  const aligned = (bytes) => Math.ceil(bytes / 4) * 4;
  const size = new DataView(buffer).getUint32(0, true);
  const { about, arrays } = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, size)));
  let at = 4 + aligned(size);
  for (const [name, [type, length]] of Object.entries(arrays)) {
    about[name] = new TYPES[type](buffer, at, length);
    at += aligned(about[name].byteLength);
  }
  return about;
}

let waiting = 0;

// Marks the page as busy until the promise ends, and says why if it fails.
export async function busy(promise) {
  const mark = (change) =>
    document.querySelector("main").setAttribute("aria-busy", (waiting += change) > 0);
  mark(1);
  try {
    return await promise;
  } catch (error) {
    if (error instanceof Problem) say(error.message);
    throw error;
  } finally {
    mark(-1);
  }
}

// It has been said, and is no fault of the page's.
addEventListener(
  "unhandledrejection",
  (event) => event.reason instanceof Problem && event.preventDefault(),
);

let fading;

export function say(text) {
  const line = document.getElementById("status");
  line.textContent = text;
  line.classList.add("fresh");
  clearTimeout(fading);
  fading = setTimeout(() => line.classList.remove("fresh"), SHOWN_MS);
}

// Wraps an async function so that one call runs at a time, and the last that was asked for follows.
export function latest(work) {
  let running = null;
  let again = false;
  const loop = async () => {
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      running = null;
    }
  };
  return () => {
    again = true;
    return (running ??= busy(loop()));
  };
}
