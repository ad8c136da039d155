/**
 * Interprets a small, strict subset of JavaScript: declarations, assignments, arithmetic, `if`, `for` and `for…of`.
 *
 * The whole text is parsed to closures first, so a syntax error anywhere stops it, as it would a browser. A value is a
 * number, a string, a boolean, an array, a Map for an object literal, or one that `allow-list.js` made. Only that file
 * touches a property or calls a function for the program.
 */

import { assign, call, constant, construct, mathFunction, number, read } from "./allow-list.js";
import { ensure, Tokens } from "./tokens.js";

/** @import { Budget } from "./budget.js" */
/** @typedef {() => any} Code */
/** @typedef {{ value: any, mutable: boolean }} Variable With no functions, a declaration has one value at a time. */
/** @typedef {{ declared: Map<string, Variable>, borrowed: Set<string> }} Scope `borrowed` are the outer names in use. */
/** @typedef {Code & { variable?: Variable, object?: Code, key?: string }} Expression With what to assign to, if any. */

const MAX_CHARACTERS = 1 << 16;
const MAX_NESTING = 64;
const MAX_STRING = 200;
const RESERVED = new Set(
  `THREE Math arguments async await break case catch class const continue debugger default delete do else enum eval
  export extends false finally for function if implements import in instanceof interface let new null of package private
  protected public return static super switch this throw true try typeof undefined var void while with yield`.split(
    /\s+/,
  ),
);

/** @type {(operate: (a: number, b: number) => unknown) => (a: Code, b: Code) => Code} */
const numeric = (operate) => (a, b) => () => operate(number(a()), number(b()));

/** @type {Map<string, [precedence: number, (a: Code, b: Code) => Code]>} */
const BINARY = new Map([
  ["||", [1, (a, b) => () => a() || b()]],
  ["&&", [2, (a, b) => () => a() && b()]],
  ["===", [3, numeric((a, b) => a === b)]],
  ["!==", [3, numeric((a, b) => a !== b)]],
  ["<", [4, numeric((a, b) => a < b)]],
  [">", [4, numeric((a, b) => a > b)]],
  ["<=", [4, numeric((a, b) => a <= b)]],
  [">=", [4, numeric((a, b) => a >= b)]],
  ["+", [5, (a, b) => () => sum(a(), b())]],
  ["-", [5, numeric((a, b) => a - b)]],
  ["*", [6, numeric((a, b) => a * b)]],
  ["/", [6, numeric((a, b) => a / b)]],
  ["%", [6, numeric((a, b) => a % b)]],
]);
const UPDATES = ["+=", "-=", "*=", "/=", "++", "--"];

/**
 * Throws for any program that is not plain, or that goes past its budget.
 * @param {string} source
 * @param {Record<string, unknown>} globals
 * @param {Budget} budget
 * @returns {{ exported: unknown, variables: unknown[] }} `variables` has the globals as the top level sees them.
 */
export function interpret(source, globals, budget) {
  ensure(source.length <= MAX_CHARACTERS);
  const parser = new Parser(new Tokens(source), globals, budget);
  parser.program()();
  return { exported: parser.exported?.value, variables: Object.keys(globals).map((name) => parser.find(name).value) };
}

class Parser {
  #tokens;
  #budget;
  /** @type {Scope[]} */
  #scopes = [];
  #nesting = 0;
  /** @type {{ value: unknown } | undefined} */
  exported;

  /**
   * @param {Tokens} tokens
   * @param {Record<string, unknown>} globals
   * @param {Budget} budget
   */
  constructor(tokens, globals, budget) {
    this.#tokens = tokens;
    this.#budget = budget;
    this.#openScope();
    for (const [name, value] of Object.entries(globals)) this.#declare(name, false).value = value;
    this.#openScope();
  }

  program() {
    const tokens = this.#tokens;
    const statements = [];
    if (tokens.accept("import")) {
      tokens.expect("*", "as", "THREE", "from");
      ensure(tokens.accept('"three"') || tokens.accept("'three'"));
      this.#endStatement();
    }
    while (tokens.peek()) statements.push(tokens.accept("export") ? this.#export() : this.#statement());
    return inOrder(statements);
  }

  /** @param {string} name */
  find(name) {
    for (let depth = this.#scopes.length - 1; ; depth--) {
      ensure(depth >= 0);
      const variable = this.#scopes[depth].declared.get(name);
      if (variable) return variable;
      this.#scopes[depth].borrowed.add(name);
    }
  }

  /**
   * @param {string} name
   * @param {boolean} mutable
   */
  #declare(name, mutable) {
    const { declared, borrowed } = this.#scopes[this.#scopes.length - 1];
    // In JavaScript, an earlier use in this scope would have meant this variable, and thrown.
    ensure(!RESERVED.has(name) && !declared.has(name) && !borrowed.has(name));
    /** @type {Variable} */
    const variable = { value: undefined, mutable };
    declared.set(name, variable);
    return variable;
  }

  #openScope() {
    ensure(this.#scopes.push({ declared: new Map(), borrowed: new Set() }) <= MAX_NESTING);
  }

  #endStatement() {
    ensure(this.#tokens.accept(";") || this.#tokens.peek() === "}" || this.#tokens.startsLine);
  }

  #export() {
    ensure(!this.exported && this.#tokens.accept("default"));
    const [exported, value] = [{ value: undefined }, this.#expression()];
    this.exported = exported;
    this.#endStatement();
    return () => (exported.value = value());
  }

  /** @returns {Code} */
  #statement() {
    const tokens = this.#tokens;
    if (tokens.accept("for")) return this.#for();
    if (tokens.accept("if")) return this.#if();
    if (tokens.peek() === "{") return this.#body();
    const statement = this.#atDeclaration() ? this.#declarations() : this.#effect();
    this.#endStatement();
    return statement;
  }

  /** A block, or one statement in place of it. */
  #body() {
    const statements = [];
    this.#openScope();
    if (this.#tokens.accept("{")) {
      while (!this.#tokens.accept("}")) statements.push(this.#statement());
    } else {
      ensure(!this.#atDeclaration());
      statements.push(this.#statement());
    }
    this.#scopes.pop();
    return inOrder(statements);
  }

  #if() {
    this.#tokens.expect("(");
    const test = this.#expression();
    this.#tokens.expect(")");
    const [then, otherwise] = [this.#body(), this.#tokens.accept("else") ? this.#body() : null];
    return () => (test() ? then() : otherwise?.());
  }

  /** Each turn of a loop costs a step for each of the loop's tokens. */
  #for() {
    const [tokens, start] = [this.#tokens, this.#tokens.position];
    tokens.expect("(");
    ensure(this.#atDeclaration());
    this.#openScope();
    const loop = tokens.peek(2) === "=" ? this.#countedLoop() : this.#loopOverArray();
    tokens.expect(")");
    const [body, steps] = [this.#body(), tokens.position - start];
    this.#scopes.pop();
    return () =>
      loop(() => {
        this.#budget.spend("steps", steps);
        body();
      });
  }

  /** @returns {(turn: Code) => void} */
  #countedLoop() {
    const first = this.#declarations();
    this.#tokens.expect(";");
    const test = this.#expression();
    this.#tokens.expect(";");
    const update = this.#effect();
    return (turn) => {
      for (first(); test(); update()) turn();
    };
  }

  /** @returns {(turn: Code) => void} */
  #loopOverArray() {
    const [bind, items] = this.#binding(this.#tokens.take() === "let", "of");
    return (turn) => {
      for (const item of array(items())) {
        bind(item);
        turn();
      }
    };
  }

  #atDeclaration() {
    return this.#tokens.peek() === "const" || this.#tokens.peek() === "let";
  }

  #declarations() {
    const mutable = this.#tokens.take() === "let";
    const statements = [];
    do {
      const [bind, value] = this.#binding(mutable, "=");
      statements.push(() => bind(value()));
    } while (this.#tokens.accept(","));
    return inOrder(statements);
  }

  /**
   * A name or `[names]`, the separator, and an expression.
   * @param {boolean} mutable
   * @param {string} separator
   * @returns {[bind: (value: unknown) => void, Code]}
   */
  #binding(mutable, separator) {
    const tokens = this.#tokens;
    const unpacks = tokens.accept("[");
    const names = unpacks ? tokens.list("]", () => tokens.name()) : [tokens.name()];
    tokens.expect(separator);
    const value = this.#expression();
    const variables = names.map((name) => this.#declare(name, mutable));
    const bind = (/** @type {unknown} */ found) => {
      const values = unpacks ? array(found) : [found];
      ensure(values.length >= variables.length);
      for (const [at, variable] of variables.entries()) variable.value = values[at];
    };
    return [bind, value];
  }

  /**
   * An assignment, or an expression whose value is dropped.
   * @returns {Code}
   */
  #effect() {
    const tokens = this.#tokens;
    const target = this.#expression();
    const operator = tokens.peek();
    if (operator !== "=" && !UPDATES.includes(operator)) return target;
    ensure(!tokens.startsLine);
    tokens.take();
    const operand = operator === "++" || operator === "--" ? () => 1 : this.#expression();
    const combine = BINARY.get(operator[0])?.[1];
    const { variable, object, key } = target;
    /** @type {any} */
    let owner;
    /** @type {Code} */
    const before = () => (operator === "++" ? number : identity)(key ? read(owner, key) : variable?.value);
    const value = combine ? combine(before, operand) : operand;
    if (variable?.mutable) return () => (variable.value = value());
    ensure(object && key);
    return () => {
      owner = object();
      assign(owner, key, value());
    };
  }

  /** @returns {Expression} */
  #expression() {
    const test = this.#binary(1);
    if (!this.#tokens.accept("?")) return test;
    const then = this.#nested(() => this.#expression());
    this.#tokens.expect(":");
    const otherwise = this.#nested(() => this.#expression());
    return () => (test() ? then() : otherwise());
  }

  /**
   * @param {number} lowest The lowest precedence that belongs to it.
   * @returns {Expression}
   */
  #binary(lowest) {
    let left = this.#nested(() => this.#unary());
    for (let length = 0; ; length++) {
      const operator = BINARY.get(this.#tokens.peek());
      if (!operator || operator[0] < lowest) return left;
      ensure(length < MAX_NESTING);
      this.#tokens.take();
      left = operator[1](left, this.#binary(operator[0] + 1));
    }
  }

  /**
   * @param {boolean} signed Whether it follows a sign, after which `**` is a syntax error.
   * @returns {Expression}
   */
  #unary(signed = false) {
    if (this.#tokens.accept("-")) {
      const operand = this.#nested(() => this.#unary(true));
      return () => -number(operand());
    }
    const base = this.#chain();
    if (signed || !this.#tokens.accept("**")) return base;
    const exponent = this.#nested(() => this.#unary());
    return () => number(base()) ** number(exponent());
  }

  /** A value with the properties, items and method calls that follow it. */
  #chain() {
    const tokens = this.#tokens;
    let chain = this.#primary();
    for (let length = 0; length < MAX_NESTING; length++) {
      const object = chain;
      if (tokens.accept("[")) {
        const index = this.#expression();
        tokens.expect("]");
        chain = () => item(object(), index());
      } else if (tokens.accept(".")) {
        const key = tokens.name();
        const values = tokens.peek() === "(" && this.#arguments();
        chain = values
          ? () => call(object(), key, values())
          : Object.assign(() => read(object(), key), { object, key });
      } else break;
    }
    // No semicolon is implied before these.
    ensure(tokens.peek() !== "(" && tokens.peek() !== "[");
    return chain;
  }

  /** @returns {Expression} */
  #primary() {
    const tokens = this.#tokens;
    const text = tokens.take();
    switch (text) {
      case "(": {
        const inner = this.#expression();
        tokens.expect(")");
        return inner;
      }
      case "[":
        return each(tokens.list("]", () => this.#expression()));
      case "{": {
        const entries = tokens.list("}", () => this.#entry());
        return () => new Map(entries.map(([key, value]) => [key, value()]));
      }
      case "new": {
        tokens.expect("THREE", ".");
        const [name, values] = [tokens.name(), this.#arguments()];
        return () => construct(name, values(), this.#budget);
      }
      case "THREE":
      case "Math": {
        let path = text;
        while (tokens.accept(".")) path += `.${tokens.name()}`;
        if (tokens.peek() !== "(") return literal(constant(path));
        const [compute, values] = [mathFunction(path), this.#arguments()];
        return () => compute(...values().map(number));
      }
      case "true":
      case "false":
        return literal(text === "true");
    }
    if (text[0] === '"' || text[0] === "'") return literal(text.slice(1, -1));
    return /^\.?\d/.test(text) ? literal(Number(text)) : this.#variable(text);
  }

  /** @param {string} name */
  #variable(name) {
    const variable = this.find(name);
    return Object.assign(() => variable.value, { variable });
  }

  /** @returns {[string, Code]} */
  #entry() {
    const key = this.#tokens.name();
    return [key, this.#tokens.accept(":") ? this.#expression() : this.#variable(key)];
  }

  #arguments() {
    this.#tokens.expect("(");
    return each(this.#tokens.list(")", () => this.#expression()));
  }

  /** @param {() => Expression} parse */
  #nested(parse) {
    ensure(++this.#nesting <= MAX_NESTING);
    const parsed = parse();
    this.#nesting--;
    return parsed;
  }
}

/** @type {(value: unknown) => unknown} */
const identity = (value) => value;
/** @type {(value: unknown) => Code} */
const literal = (value) => () => value;
/** @type {(items: Code[]) => () => unknown[]} */
const each = (items) => () => items.map((code) => code());

/** @type {(statements: Code[]) => Code} */
const inOrder = (statements) => () => {
  for (const statement of statements) statement();
};

/** @param {unknown} value */
function array(value) {
  ensure(Array.isArray(value));
  return /** @type {unknown[]} */ (value);
}

/** @type {(items: unknown, index: unknown) => unknown} */
function item(items, index) {
  const found = array(items)[number(index)];
  ensure(found !== undefined);
  return found;
}

/** @type {(a: any, b: any) => number | string} */
function sum(a, b) {
  const total = (typeof a === "string" ? a : number(a)) + /** @type {any} */ (typeof b === "string" ? b : number(b));
  ensure(typeof total === "number" || total.length <= MAX_STRING);
  return total;
}
