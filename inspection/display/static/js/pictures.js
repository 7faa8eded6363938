// The pictures of streamed parts. They are canvases because Chromium caches every <img> that it has decoded, up to
// half a gigabyte, and a panel shows a new one each second for months.

// Those that came with their part, as a promise each.
export function paintSent(content) {
  return [...content.querySelectorAll("canvas[data-jpeg]")].map(async (canvas) => {
    await paint(canvas, new Blob([Uint8Array.from(atob(canvas.dataset.jpeg), (letter) => letter.charCodeAt(0))]));
    delete canvas.dataset.jpeg;
  });
}

// Those at an address. The station drops old images to stay in its quota, so any may stay blank.
export function paintFetched(element) {
  for (const canvas of element.querySelectorAll("canvas[data-from]")) {
    fetch(canvas.dataset.from).then(async (answer) => paint(canvas, await answer.blob())).catch(() => {});
    delete canvas.dataset.from;
  }
}

// Gives their memory back now, and not at some later collection.
export function release(element) {
  for (const canvas of element.querySelectorAll("canvas")) canvas.width = 0;
}

async function paint(canvas, jpeg) {
  const bitmap = await createImageBitmap(jpeg);
  Object.assign(canvas, { width: bitmap.width, height: bitmap.height }).getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
}
