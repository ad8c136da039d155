/** Ends a program with an error of the kind "limit". */
export class LimitError extends Error {}
