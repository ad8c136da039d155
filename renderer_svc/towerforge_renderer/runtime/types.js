/**
 * Types of the messages between Python, the host page and a program's frame.
 *
 * @typedef {{ azimuth: number, elevation: number, distance: number | null, fov: number }} Orbit
 * @typedef {{ position: number[], target: number[], fov: number }} Pose
 * @typedef {{ azimuth: number, elevation: number, distance: number }} Swing
 *
 * @typedef {{ width: number, height: number }} Size
 * @typedef {{ window: Size, canvas: Size }} Layout
 *
 * @typedef {object} RenderSpec
 * @property {number} width
 * @property {number} height
 * @property {"fast" | "fine"} quality
 * @property {number} seed
 * @property {number} time Seconds.
 * @property {(Orbit | Pose | Swing)[]} cameras
 * @property {("depth" | "ids" | "turntable" | "glb" | "mesh")[]} outputs
 * @property {number} turntable_frames
 * @property {"auto" | "window" | "canvas" | "scene"} capture
 * @property {boolean} backdrop Whether levels are drawn with theirs.
 *
 * @typedef {object} Job
 * @property {boolean} lean Whether its frame runs `start-other-release.js`. It comes first, and is read as text.
 * @property {"level" | "snippet" | "page"} form
 * @property {RenderSpec} spec
 * @property {string[]} sources The URLs whose lines are those of the user's source. The first is the entry.
 * @property {string | null} script For a level or a snippet that is no module, its code.
 * @property {boolean} serializable Whether the source leaves three.js itself unpatched.
 * @property {boolean} globals Whether to offer `THREE` and `require`. A whole document gets neither.
 * @property {number} max_triangles
 * @property {{ description: import("towerforge/kit/kit.js").Description, base: string }[]} kits
 * @property {Layout[]} layouts Those in which the page was tried before.
 * @property {number | null} until Seconds at which to take a page's picture, whatever hides its canvas then.
 *
 * @typedef {{ name: string, values: unknown[], line: number }} Call One statement of a level.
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
 * @property {import("./scene/packing.js").Packed} [serialized] A scene for the host to draw.
 * @property {boolean} [framed] As in `DrawnScene`, for that scene.
 * @property {boolean} [window] The first picture is the window's, which only Python can take.
 * @property {Size} [wrong_shape] The canvas has this size, and the page should be tried in another window.
 * @property {boolean} [covered] A loading screen hides the canvas. At the host's signal, the clock runs on.
 * @property {number} [until] The page should be run again, with this in its job.
 * @property {Size} [shown] The canvas's size on the page.
 * @property {string[]} [background] The CSS colours and gradients behind the canvas.
 * @property {boolean} [redrawn] The second picture replaces the first.
 * @property {number} [count] Of visible objects and instances.
 * @property {{ camera_to_world: number[], projection: number[] }[]} [cameras]
 * @property {{ id: number, count: number, name: string }[]} [objects]
 * @property {Uint8Array} [glb]
 * @property {Uint8Array} [mesh]
 *
 * @typedef {object} DrawnScene
 * @property {import("three").WebGLRenderer} renderer
 * @property {import("three").Scene} scene
 * @property {import("three").Camera} camera
 * @property {import("three").Scene} [exportScene] What to measure and export in place of `scene`.
 * @property {boolean} [framed] Whether the camera's purpose is to show everything.
 * @property {Size} [shown] The canvas's size on its page, if that gives the picture's shape.
 *
 * @typedef {Size & { buffer: ArrayBuffer }} Pixels RGBA, with the bottom row first.
 * @typedef {{ draw_calls: number, triangles: number }} DrawCounts
 * @typedef {{ color: (gl: unknown) => void, geometry: (gl: unknown) => void }} Recorder Takes what a context drew.
 * @typedef {{ report: Report, counts?: DrawCounts, colors: Pixels[], geometries: Pixels[] }} DrawResult
 *
 * @typedef {object} PictureUse
 * @property {Blob | string | null} file Or its URL.
 * @property {number} pixels How many it may cover, if it has none of its own.
 *
 * @typedef {object} Message From a frame to the host. Only `line` and `report` are made outside `trusted/`.
 * @property {string} [line] For the console.
 * @property {Report} [report]
 * @property {Pixels} [color]
 * @property {Pixels} [geometry]
 * @property {DrawCounts} [counts]
 * @property {PictureUse} [picture]
 */

export {};
