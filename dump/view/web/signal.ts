/** A value that tells its listeners when it changes. */
export class Signal<T> {
  #value: T;
  readonly #listeners: ((value: T) => void)[] = [];

  constructor(value: T) {
    this.#value = value;
  }

  get value(): T {
    return this.#value;
  }

  set value(value: T) {
    if (value === this.#value) return;
    this.#value = value;
    for (const listener of this.#listeners) listener(value);
  }

  /** Calls `listener` now and after every change. */
  watch(listener: (value: T) => void): void {
    this.#listeners.push(listener);
    listener(this.#value);
  }

  map<U>(derive: (value: T) => U): Signal<U> {
    const derived = new Signal(derive(this.#value));
    this.#listeners.push((value) => (derived.value = derive(value)));
    return derived;
  }
}

export interface Watchable {
  watch(listener: () => void): void;
}
