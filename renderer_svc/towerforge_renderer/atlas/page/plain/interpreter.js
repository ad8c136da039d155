/**
 * Interprets a small, strict subset of JavaScript: declarations, assignments, arithmetic, `if`, `for`, `for…of`,
 * and top-level functions that are called by name after their end. So none is recursive, or outlives a scope.
 *
 * The whole text is parsed to closures first, so a syntax error anywhere stops it, as it would a browser. A value is a
 * number, a string, a boolean, an array, a Map for an object literal, or one that `allow-list.js` made. Only that file
 * touches a property or calls a function for the program.
 */

import { assign, call, constant, construct, mathFunction, number, read } from "./allow-list.js";
import { array, BINARY, each, identity, inOrder, item, literal, Returned, returned } from "./operations.js";
import { ensure, Tokens } from "./tokens.js";

/** @import { Budget } from "./budget.js" */
/** @import { Code } from "./operations.js" */
/**
 * @typedef {{ value: any, mutable: boolean, invoke?: (values: unknown[]) => unknown }} Variable
 *   With no recursion, a declaration has one value at a time. A function has `invoke` instead.
 */
/** @typedef {{ declared: Map<string, Variable>, borrowed: Set<string> }} Scope `borrowed` are the outer names in use. */
/** @typedef {Code & { variable?: Variable, object?: Code, key?: string }} Expression With what to assign to, if any. */

const MAX_CHARACTERS = 1 << 16;
const MAX_NESTING = 64;
const RESERVED = new Set(
  `THREE Math arguments async await break case catch class const continue debugger default delete do else enum eval
  export extends false finally for function if implements import in instanceof interface let new null of package private
  protected public return static super switch this throw true try typeof undefined var void while with yield`.split(
    /\s+/,
  ),
);

const UPDATES = ["+=", "-=", "*=", "/=", "++", "--"];

/**
 * Throws for any program that is not plain, or that goes past its budget.
 * @param {string} source
 * @param {Record<string, unknown>} globals
 * @param {Budget} budget
 * @param {() => number} random Stands for `Math.random`.
 * @returns {{ exported: unknown, variables: unknown[] }} `variables` has the globals as the top level sees them.
 */
export function interpret(source, globals, budget, random) {
  ensure(source.length <= MAX_CHARACTERS);
  const parser = new Parser(new Tokens(source), globals, budget, random);
  parser.program()();
  return { exported: parser.exported?.value, variables: Object.keys(globals).map((name) => parser.find(name).value) };
}

class Parser {
  #tokens;
  #budget;
  #random;
  #inFunction = false;
  /** @type {Scope[]} */
  #scopes = [];
  #nesting = 0;
  /** @type {{ value: unknown } | undefined} */
  exported;

  /**
   * @param {Tokens} tokens
   * @param {Record<string, unknown>} globals
   * @param {Budget} budget
   * @param {() => number} random
   */
  constructor(tokens, globals, budget, random) {
    this.#random = random;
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
    while (tokens.peek()) {
      if (!this.#functionDeclaration()) statements.push(tokens.accept("export") ? this.#export() : this.#statement());
    }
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

  /** Reads `function name(…) {…}` or `const name = (…) => …`, if one comes next. */
  #functionDeclaration() {
    const [tokens, start] = [this.#tokens, this.#tokens.position];
    const isArrow = tokens.peek() === "const" && tokens.isArrowAt(3);
    if (!tokens.accept(isArrow ? "const" : "function")) return false;
    const name = tokens.name();
    // A snippet's own `scene` and `camera` are read from its variables.
    ensure(!this.#scopes[0].declared.has(name));
    if (isArrow) tokens.expect("=");
    this.#openScope();
    const parameters = isArrow && tokens.peek() !== "(" ? [this.#parameter()] : this.#parameters();
    if (isArrow) ensure(!tokens.startsLine && tokens.accept("=>"));
    const body = this.#functionBody(isArrow);
    this.#scopes.pop();
    if (isArrow) this.#endStatement();
    else tokens.accept(";");
    const steps = tokens.position - start;
    this.#declare(name, false).invoke = (values) => {
      this.#budget.spend("steps", steps);
      for (const [at, bind] of parameters.entries()) bind(values[at]);
      return body();
    };
    return true;
  }

  #parameters() {
    this.#tokens.expect("(");
    return this.#tokens.list(")", () => this.#parameter());
  }

  /** @returns {(value: unknown) => void} */
  #parameter() {
    const name = this.#tokens.name();
    const fallback = this.#tokens.accept("=") ? this.#expression() : null;
    const variable = this.#declare(name, true);
    return (value) => (variable.value = value === undefined ? fallback?.() : value);
  }

  /**
   * It shares the parameters' scope, since JavaScript forbids declaring their names again.
   * @param {boolean} isArrow
   * @returns {Code}
   */
  #functionBody(isArrow) {
    const tokens = this.#tokens;
    if (isArrow && tokens.peek() !== "{") return this.#expression();
    tokens.expect("{");
    const statements = [];
    this.#inFunction = true;
    while (!tokens.accept("}")) statements.push(this.#statement());
    this.#inFunction = false;
    const run = inOrder(statements);
    return () => run()?.value;
  }

  /** @returns {Code} */
  #return() {
    const tokens = this.#tokens;
    const value = tokens.startsLine || [";", "}"].includes(tokens.peek()) ? null : this.#expression();
    this.#endStatement();
    return () => new Returned(value?.());
  }

  /** @returns {Code} */
  #statement() {
    const tokens = this.#tokens;
    if (this.#inFunction && tokens.accept("return")) return this.#return();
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
        return returned(body());
      });
  }

  /** @returns {(turn: Code) => Returned | undefined} */
  #countedLoop() {
    const first = this.#declarations();
    this.#tokens.expect(";");
    const test = this.#expression();
    this.#tokens.expect(";");
    const update = this.#effect();
    return (turn) => {
      for (first(); test(); update()) {
        const result = turn();
        if (result) return result;
      }
    };
  }

  /** @returns {(turn: Code) => Returned | undefined} */
  #loopOverArray() {
    const [bind, items] = this.#binding(this.#tokens.take() === "let", "of");
    return (turn) => {
      for (const item of array(items())) {
        bind(item);
        const result = turn();
        if (result) return result;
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
   * An assignment, which may be of another, or else an expression.
   * @param {boolean} isValue Whether its value is used, which for `++` and `--` would be the earlier one.
   * @returns {Code}
   */
  #effect(isValue = false) {
    const tokens = this.#tokens;
    const target = this.#expression();
    const operator = tokens.peek();
    if (operator !== "=" && !UPDATES.includes(operator)) return target;
    ensure(!tokens.startsLine);
    tokens.take();
    const isStep = operator === "++" || operator === "--";
    ensure(!(isStep && isValue));
    const operand = isStep ? () => 1 : this.#nested(() => this.#effect(true));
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
      const assigned = value();
      assign(owner, key, assigned);
      return assigned;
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
        let path = String(text);
        while (tokens.accept(".")) path += `.${tokens.name()}`;
        if (tokens.peek() !== "(") return literal(constant(path));
        const [compute, values] = [path === "Math.random" ? this.#random : mathFunction(path), this.#arguments()];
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
    const { invoke } = variable;
    if (!invoke) return Object.assign(() => variable.value, { variable });
    const values = this.#arguments();
    return () => invoke(values());
  }

  /** @returns {[string, Code]} */
  #entry() {
    const key = this.#tokens.name();
    // `{ name() {} }` is a method, and `{ name() }` an error.
    ensure(this.#tokens.peek() !== "(");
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
