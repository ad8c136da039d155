/** Splits a program into the few kinds of token that plain Three.js needs. */

/** The program is not plain Three.js, or that is in doubt. A sandbox will run it. */
export class NotPlain extends Error {}

/**
 * @param {unknown} condition
 * @returns {asserts condition}
 */
export function ensure(condition) {
  if (!condition) throw new NotPlain();
}

const GAP = /(?:[ \t\n]|\/\/.*|\/\*[\s\S]*?\*\/)*/y;
const NAME = /[A-Za-z]\w{0,199}(?!\w)/;
const NUMBER = /(?:0x[\da-fA-F]+|(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)(?![\w.])/;
const STRING = /"[\w #.,%()-]{0,200}"|'[\w #.,%()-]{0,200}'/;
const PUNCTUATOR = /[=!]==|=>|\+\+|--|\*\*|&&|\|\||[-+*/<>]=|\/(?!\*)|\.(?!\d)|[-+*%<>=?:,;()[\]{}]/;
const TOKEN = new RegExp([NAME, NUMBER, STRING, PUNCTUATOR].map(({ source }) => source).join("|"), "y");

/** A cursor over the tokens' texts. Past the last one, the next token is "". */
export class Tokens {
  /** @type {string[]} */
  #texts = [];
  /** @type {boolean[]} */
  #startsLine = [];
  position = 0;

  /** @param {string} source */
  constructor(source) {
    // JavaScript ends lines at these too.
    ensure(!/[\r\u2028\u2029]/.test(source));
    for (let end = 0, lineEnd = -1; ; end = TOKEN.lastIndex) {
      GAP.lastIndex = end;
      GAP.test(source);
      const start = GAP.lastIndex;
      if (start === source.length) break;
      TOKEN.lastIndex = start;
      ensure(TOKEN.test(source));
      this.#texts.push(source.slice(start, TOKEN.lastIndex));
      this.#startsLine.push(lineEnd < start);
      if (lineEnd < start) lineEnd = source.indexOf("\n", start) >>> 0;
    }
  }

  get startsLine() {
    return this.#startsLine[this.position] ?? true;
  }

  peek(ahead = 0) {
    return this.#texts[this.position + ahead] ?? "";
  }

  /**
   * Whether the parameters of an arrow function start there.
   * @param {number} start Counted as for `peek`.
   */
  isArrowAt(start) {
    let [ahead, depth] = [start, 0];
    do {
      const text = this.peek(ahead++);
      depth += Number(text === "(") - Number(text === ")");
    } while (depth > 0 && this.peek(ahead));
    return this.peek(ahead) === "=>";
  }

  take() {
    ensure(this.position < this.#texts.length);
    return this.#texts[this.position++];
  }

  /** @param {string} text */
  accept(text) {
    const found = this.peek() === text;
    if (found) this.position++;
    return found;
  }

  /** @param {string[]} texts */
  expect(...texts) {
    for (const text of texts) ensure(this.accept(text));
  }

  name() {
    const text = this.take();
    ensure(/^[A-Za-z]/.test(text));
    return text;
  }

  /**
   * Items with commas between them, up to and including `closing`.
   * @template T
   * @param {string} closing
   * @param {() => T} item
   */
  list(closing, item) {
    const items = [];
    while (!this.accept(closing)) {
      items.push(item());
      ensure(this.accept(",") || this.peek() === closing);
    }
    return items;
  }
}
