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
  const [queue] = useState({ last: Promise.resolve(), length: 0, undoing: 0 });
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
    // The answer would overwrite what was typed meanwhile.
    if (!queue.length++) open.setLocked(true);
    queue.last = queue.last
      .then(work)
      .then(() => setError(undefined), setError)
      .then(() => {
        if (--queue.length) return;
        setPending(undefined);
        open.setLocked(false);
      });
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
      answer = await call(`board/${path}`, path === "print" ? request : { program: open.current(), ...request });
      remember(answer);
      open.change(answer.program);
    });
    return answer;
  };

  /** @param {() => void} step */
  const undoing = (step) => {
    queue.undoing++;
    inTurn(step).then(() => queue.undoing--);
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
      if (!board || queue.undoing || JSON.stringify(edited) === JSON.stringify(board)) return;
      setPending(edited);
      send("edit", { board: edited });
    },
    undo: () => undoing(open.undo),
    redo: () => undoing(open.redo),
  };
}
