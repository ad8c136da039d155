/** Files that come from the user, and go to them. */

/** With base64's third on top, it fits in a request. */
const LARGEST_BYTES = 32 * 2 ** 20;

/**
 * @param {Blob} file
 * @returns {Promise<string>}
 */
export async function dataUrlOf(file) {
  if (file.size > LARGEST_BYTES) throw new Error("the file is larger than the limit of 32 MiB");
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(new Error("the file cannot be read"));
    reader.readAsDataURL(file);
  });
}

/**
 * @param {BlobPart} content
 * @param {string} name
 */
export function download(content, name) {
  // Under its own type, a page that someone opened from here would have this origin's rights.
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
