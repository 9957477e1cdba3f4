// Asks the server for one part of the page. It has one request under way at most, and then sends only the newest
// question. So answers are shown in order, and a dragged slider builds up no queue.

export const STOPPED = "The explorer does not answer. Is worldgen explore still running?";
const PATIENCE_MS = 5000; // With a request that a newer question waits for.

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
        const answer = await this.#answer(body, this.#request.signal);
        if (this.#request.signal.aborted) continue;
        if (!answer.error) this.#answered = body;
        await this.#show(answer, body === this.#answered);
      }
    } finally {
      this.#request = null;
    }
  }

  async #answer(body, signal) {
    const response = await fetch(`api/${this.#part}`, { method: "POST", body, signal }).catch(() => null);
    if (!response) return { error: STOPPED };
    const cause = response.status === 400 ? "The address is too long." : "Its terminal says why.";
    return response.json().catch(() => ({ error: `The explorer could not answer. ${cause}` }));
  }
}
