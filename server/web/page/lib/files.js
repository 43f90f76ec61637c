// Files that come into the page, and go out of it.

/** @typedef {{path: string, file: File}} Chosen With its path within what was chosen. */

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Chosen[]>}
 */
async function filesBelow(entry) {
  if (entry.isFile) {
    const source = /** @type {FileSystemFileEntry} */ (entry);
    const file = await new Promise((resolve, reject) => source.file(resolve, reject));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  // A folder is read some entries at a time, and then none.
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return found;
    found.push(...(await Promise.all(entries.map(filesBelow))).flat());
  }
}

/** @param {File} file */
export const chosen = (file) => ({ path: file.webkitRelativePath || file.name, file });

/**
 * Every file of a drop, those in its folders too. Call it within the event.
 * @param {DataTransfer} drop
 */
export async function droppedFiles({ items }) {
  const lists = [...items].map((item) => {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    return entry ? filesBelow(entry) : file ? [chosen(file)] : [];
  });
  return (await Promise.all(lists)).flat();
}

/**
 * @param {Blob} content
 * @param {string} name
 */
export function save(content, name) {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
