// Asks the server for one part of the page. It has one request under way at most, and then sends only the newest
// question. So answers are shown in order, and a dragged slider builds up no queue.

import { addressOf } from "./state.js";

const STOPPED = "The explorer does not answer. Is worldgen explore still running?";
const PATIENCE_MS = 5000; // With a request that a newer question waits for.

// Without a body it is a GET. Whatever goes wrong is an answer with an `error`.
export async function fetched(part, body, signal) {
  const method = body === undefined ? "GET" : "POST";
  const response = await fetch(`api/${part}${addressOf()}`, { method, body, signal }).catch(() => null);
  const fault = response?.status === 400 ? "The address is too long." : STOPPED;
  return (await response?.json().catch(() => null)) ?? { error: fault };
}

export class Channel {
  #part;
  #show;
  #next = null;
  #newest = null;
  #request = null;
  #answered = null; // The last question whose answer was no mistake.

  // `show` also learns whether what it last showed is of the same question, and so may stay beside a mistake.
  constructor(part, show) {
    this.#part = part;
    this.#show = show;
  }

  get isBusy() {
    return this.#request !== null;
  }

  // The files have changed, so the same question has another answer.
  forget() {
    this.#newest = null;
  }

  async ask(query) {
    if (query === this.#newest) return;
    this.#next = this.#newest = query;
    const earlier = this.#request;
    if (earlier) return void setTimeout(() => earlier.abort(), PATIENCE_MS);
    try {
      while (this.#next !== null) {
        const body = this.#next;
        this.#next = null;
        this.#request = new AbortController();
        const answer = await fetched(this.#part, body, this.#request.signal);
        if (this.#request.signal.aborted) continue;
        if (!answer.error) this.#answered = body;
        await this.#show(answer, body === this.#answered);
      }
    } finally {
      this.#request = null;
    }
  }
}
