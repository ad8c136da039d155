/** Shows each edit of the board at once, while the gateway writes it into the program. */

import { useRef, useState } from "preact/hooks";
import { call } from "../api.js";
import { useLoaded } from "../hooks.js";

/** @import { Board } from "./cell-edits.js" */

const MAX_CACHED = 200;

/** @param {import("../build/open-level.js").OpenLevel} open */
export function useEditQueue(open) {
  const program = open.current();
  // By program, so that undoing needs no request.
  const [boards] = useState(() => /** @type {Map<string, Board>} */ (new Map()));
  const [queue] = useState({ last: Promise.resolve(), length: 0 });
  const [pending, setPending] = useState(/** @type {Board | undefined} */ (undefined));
  const [error, setError] = useState(/** @type {Error | undefined} */ (undefined));
  const remember = (/** @type {{ program: string, board: Board }} */ answer) => {
    boards.set(answer.program, answer.board);
    if (boards.size > MAX_CACHED) boards.delete([...boards.keys()][0]);
  };
  const reading = useLoaded(
    async (signal) => boards.has(program) || remember(await call("board/read", { program }, signal)),
    [program],
  );

  /** @param {() => unknown} work */
  const inTurn = (work) => {
    queue.length++;
    queue.last = queue.last
      .then(work)
      .then(() => setError(undefined), setError)
      .then(() => void (--queue.length || setPending(undefined)));
    return queue.last;
  };
  /**
   * Resolves to the gateway's answer, or to undefined if it refused.
   * @param {string} path
   * @param {object} request
   */
  const send = async (path, request) => {
    /** @type {any} */
    let answer;
    await inTurn(async () => {
      // What was typed meanwhile must not be lost.
      for (let sent; sent !== open.current(); ) {
        sent = open.current();
        answer = await call(`board/${path}`, path === "print" ? request : { program: sent, ...request });
      }
      remember(answer);
      open.change(answer.program);
    });
    return answer;
  };

  const board = pending ?? boards.get(program);
  const last = useRef(board);
  last.current = board ?? last.current;
  return {
    /** The last one, while the program cannot be read. */
    board: last.current,
    isEditable: Boolean(board),
    reading,
    error,
    send,
    edit: (/** @type {Board} */ edited) => {
      if (!board || JSON.stringify(edited) === JSON.stringify(board)) return;
      setPending(edited);
      send("edit", { board: edited });
    },
    undo: () => inTurn(open.undo),
    redo: () => inTurn(open.redo),
  };
}
