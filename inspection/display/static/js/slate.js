// One slate in the viewer. On the review page, also the box round a missed defect.

import { post, say } from "./forms.js";
import { Viewer } from "./viewer.js";

const SMALLEST_BOX_PX = 4;

const root = document.querySelector(".viewer");
const viewer = new Viewer(root);
const form = document.getElementById("label");

document.querySelector("[data-at-first]")?.click();

root.addEventListener("layerfailed", async ({ detail: url }) => {
  const answer = await fetch(url).then((response) => response.json()).catch(() => null);
  say(answer?.message ?? "The layer could not be made.", true);
});

if (form) {
  const marking = document.getElementById("marking");
  const [rectangle, outline] = [root.querySelector(".marked-box"), root.querySelector(".marked-outline")];

  const keep = (box, points = []) => {
    form.elements.box.value = box ? [box.x, box.y, box.width, box.height].join(",") : "";
    outline.setAttribute("points", points.join(" "));
    for (const name of ["x", "y", "width", "height"]) rectangle.setAttribute(name, box?.[name] ?? 0);
  };

  const onBox = async (box, finished) => {
    keep(box);
    if (!finished) return;
    if (Math.min(box.width, box.height) < SMALLEST_BOX_PX) return keep(null);
    const asked = form.elements.box.value;
    const answer = await post(form.dataset.outline, { box: asked });
    if (asked !== form.elements.box.value) return;
    keep(answer && box, answer?.outline);
    if (answer) say(answer.message);
  };

  marking.addEventListener("change", () => {
    viewer.onBox = marking.checked ? onBox : null;
    root.classList.toggle("marking", marking.checked);
  });
  document.getElementById("clear-mark").addEventListener("click", () => keep(null));
}
