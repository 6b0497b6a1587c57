// Frames as the server sent them, kept up to a limit so that a movie is fetched once.

import { request, unpack, url } from "../api.js";

const MOST_BYTES = 200e6;

export class Reel {
  #kept = new Map();
  #bytes = 0;

  // `image` is the parameters for the picture, or null if there is none, and `cells` for the rest.
  fetch({ image, cells }) {
    return Promise.all([
      image && this.#get(url("image", image), (response) => response.blob()),
      this.#get(url("cells", cells), (response) => response.arrayBuffer()),
    ]);
  }

  // The same, ready to draw.
  async load(wanted) {
    const [jpeg, buffer] = await this.fetch(wanted);
    return {
      ...unpack(buffer),
      frame: wanted.cells.frame,
      bitmap: jpeg?.size ? await createImageBitmap(jpeg) : null,
    };
  }

  #get(address, read) {
    const entry = this.#kept.get(address) ?? { bytes: 0 };
    this.#kept.delete(address);
    this.#kept.set(address, entry);
    return (entry.content ??= this.#download(address, read, entry));
  }

  async #download(address, read, entry) {
    try {
      const content = await read(await request(address));
      if (this.#kept.get(address) === entry)
        this.#bytes += entry.bytes = content.size ?? content.byteLength;
      for (const [oldest, { bytes }] of this.#kept) {
        if (this.#bytes <= MOST_BYTES) break;
        this.#kept.delete(oldest);
        this.#bytes -= bytes;
      }
      return content;
    } catch (error) {
      this.#kept.delete(address);
      throw error;
    }
  }
}
