/**
 * What Python, the host page and a program's frame say to each other.
 *
 * @typedef {{ azimuth: number, elevation: number, distance: number | null, fov: number }} Orbit
 * @typedef {{ position: number[], target: number[], fov: number }} Pose
 * @typedef {{ azimuth: number, elevation: number, distance: number }} Swing
 *
 * @typedef {object} Look
 * @property {number} width
 * @property {number} height
 * @property {"fast" | "fine"} quality
 * @property {number} seed
 * @property {number} time Seconds.
 * @property {(Orbit | Pose | Swing)[]} cameras
 * @property {("depth" | "ids" | "turntable" | "glb")[]} outputs
 * @property {number} turntable_frames
 * @property {"auto" | "window" | "canvas"} capture
 * @property {boolean} backdrop Whether levels are drawn with theirs.
 *
 * @typedef {object} Job
 * @property {"level" | "snippet" | "page"} form
 * @property {Look} look
 * @property {string[]} sources The URLs whose lines are those of the user's source. The first is the entry.
 * @property {string | null} script For a level or a snippet that is no module, its code.
 * @property {boolean} portable Whether the source leaves three.js itself as it is.
 * @property {boolean} commonjs Whether to offer `require`, which would mislead the libraries of a page.
 * @property {number} max_triangles
 * @property {{ description: import("towerforge/kit/kit.js").Description, base: string }[]} kits
 *
 * @typedef {{ name: string, values: unknown[], line: number }} Call One statement of a level.
 * @typedef {{ draw_calls: number, triangles: number, objects: number }} Statistics
 *
 * @typedef {object} Failure
 * @property {string} kind
 * @property {string} message
 * @property {number} line
 * @property {string} [quote] Text by which the line can be found in the source.
 *
 * @typedef {object} Report
 * @property {Failure} [error]
 * @property {Call[]} [calls]
 * @property {boolean} [window] The first picture is the window's, which only Python can take.
 * @property {Statistics} [statistics]
 * @property {{ camera_to_world: number[], projection: number[] }[]} [cameras]
 * @property {{ id: number, count: number, name: string }[]} [objects]
 * @property {Uint8Array[]} [parts] Each view's colour, depth and ids in turn, then the turntable, then the GLB.
 */

export {};
