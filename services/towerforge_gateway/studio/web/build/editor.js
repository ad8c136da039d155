/** The program, with its error at its line and each statement's effect in the margin. */

import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { javascriptLanguage } from "@codemirror/lang-javascript";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { Compartment, EditorState, RangeSet, Transaction } from "@codemirror/state";
import { EditorView, GutterMarker, gutter, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { html } from "../html.js";
import { effectOf, signed } from "./score.js";

/** @import { Effect } from "./score.js" */

const COLORS = HighlightStyle.define([
  { tag: tags.keyword, color: "#c9a7ff" },
  { tag: tags.string, color: "#9fe0a8" },
  { tag: tags.number, color: "#ffd45c" },
  { tag: tags.comment, color: "#9fabc0", fontStyle: "italic" },
  { tag: tags.function(tags.propertyName), color: "#8cc4ff" },
]);
const [margin, lock] = [new Compartment(), new Compartment()];

class Gain extends GutterMarker {
  /** @param {number} gain */
  constructor(gain) {
    super();
    this.gain = gain;
    this.elementClass = effectOf(gain);
  }

  toDOM() {
    return document.createTextNode(effectOf(this.gain) === "idle" ? "·" : signed(this.gain));
  }
}

/**
 * @param {object} props
 * @param {string} props.program
 * @param {(program: string) => void} [props.onEdit] Without it, the text cannot be changed.
 * @param {{ line: number, message: string }} [props.error]
 * @param {Effect[]} [props.effects]
 * @param {{ line: number }} [props.goTo] Each new one moves the cursor.
 */
export function Editor({ program, onEdit, error, effects, goTo }) {
  const parent = useRef(/** @type {any} */ (null));
  const view = useRef(/** @type {EditorView} */ (/** @type {any} */ (null)));
  const edited = useRef(onEdit);
  edited.current = onEdit;
  const lineAt = (/** @type {number} */ number) => {
    const { doc } = view.current.state;
    return doc.line(Math.max(1, Math.min(number, doc.lines)));
  };

  useLayoutEffect(() => {
    const extensions = [
      [lineNumbers(), margin.of([]), lock.of([]), lintGutter(), highlightActiveLine(), EditorView.lineWrapping],
      [javascriptLanguage, syntaxHighlighting(COLORS), bracketMatching(), EditorView.darkTheme.of(true)],
      [history(), keymap.of([...defaultKeymap, ...historyKeymap])],
      EditorView.contentAttributes.of({ "aria-label": "Program", tabindex: "0" }),
      EditorView.updateListener.of(({ docChanged, transactions, state }) => {
        if (docChanged && !transactions[0].annotation(Transaction.remote)) edited.current?.(state.doc.toString());
      }),
    ];
    view.current = new EditorView({ parent: parent.current, extensions });
    return () => view.current.destroy();
  }, []);
  useLayoutEffect(() => {
    const { doc } = view.current.state;
    const annotations = [Transaction.remote.of(true), Transaction.addToHistory.of(false)];
    const text = view.current.state.toText(program).toString();
    if (doc.toString() !== text) view.current.dispatch({ changes: changeBetween(doc.toString(), text), annotations });
  }, [program]);
  useLayoutEffect(
    () => view.current.dispatch({ effects: lock.reconfigure(EditorState.readOnly.of(!onEdit)) }),
    [!onEdit],
  );
  useEffect(() => {
    const { from, to } = lineAt(error?.line ?? 1);
    const marks = error?.line ? [{ from, to, message: error.message, severity: /** @type {const} */ ("error") }] : [];
    view.current.dispatch(setDiagnostics(view.current.state, marks));
  }, [error]);
  useEffect(() => {
    const markers = RangeSet.of(
      (effects ?? []).map(({ line, gain }) => new Gain(gain).range(lineAt(line).from)),
      true,
    );
    view.current.dispatch({
      effects: margin.reconfigure(effects ? gutter({ class: "gains", markers: () => markers }) : []),
    });
  }, [effects]);
  useEffect(() => {
    if (!goTo) return;
    view.current.dispatch({ selection: { anchor: lineAt(goTo.line).from }, scrollIntoView: true });
    view.current.focus();
  }, [goTo]);
  return html`<div class="editor" ref=${parent} />`;
}

/**
 * One change that leaves the same beginning and end alone, so that the cursor and the scroll position stay.
 * @param {string} before
 * @param {string} after
 */
function changeBetween(before, after) {
  const most = Math.min(before.length, after.length);
  let [from, kept] = [0, 0];
  while (from < most && before[from] === after[from]) from++;
  while (from + kept < most && before.at(-1 - kept) === after.at(-1 - kept)) kept++;
  return { from, to: before.length - kept, insert: after.slice(from, after.length - kept) };
}
