// The scale on both axes: the size that was typed, over the size that the station measured.

function showScale() {
  const scale = document.getElementById("scale");
  if (!scale) return;
  const typed = (axis) => Number(document.querySelector(`[name=${axis}_mm]`).value.replace(",", "."));
  const text = (axis) => (typed(axis) > 0 ? (typed(axis) / scale.dataset[axis]).toFixed(3) : "–");
  scale.textContent = `${text("across")} × ${text("along")}`;
}

document.getElementById("optics").addEventListener("drawn", showScale);
document.addEventListener("input", showScale);
