// Pans and zooms every pane of a viewer together. A pane is an SVG whose units are the image's pixels.

const CLOSEST_PX = 32;

export class Viewer {
  // While `onBox` is set, one finger drags a box instead of the picture.
  onBox = null;
  #pointers = new Map();
  #boxStart = null;

  constructor(root) {
    this.root = root;
    this.panes = [...root.querySelectorAll("svg.pane")];
    this.width = Number(root.dataset.width);
    this.height = Number(root.dataset.height);
    for (const pane of this.panes) this.#listen(pane);
    for (const control of document.querySelectorAll("[data-zoom]")) {
      control.addEventListener("click", () => this.#zoomTo(control.dataset.zoom));
    }
    for (const toggle of root.querySelectorAll("input[data-layer]")) {
      toggle.addEventListener("change", () => this.#showLayer(toggle));
      this.#showLayer(toggle);
    }
    this.fit();
    new ResizeObserver(() => (this.fitted ? this.fit() : this.#draw())).observe(this.panes[0].parentElement);
  }

  fit() {
    this.#look(this.width / 2, this.height / 2, 0);
  }

  #zoomTo(what) {
    if (what === "fit") this.fit();
    else if (what === "full") this.#look(this.x, this.y, 1);
    else if (what === "in" || what === "out") this.#look(this.x, this.y, this.scale * (what === "in" ? 2 : 0.5));
    else {
      const [x, y, width, height] = what.split(",").map(Number);
      this.#look(x + width / 2, y + height / 2, this.#paneSide() / Math.max(2.5 * Math.max(width, height), 160));
    }
  }

  #paneSide() {
    return Math.min(this.panes[0].clientWidth, this.panes[0].clientHeight);
  }

  // Centres on (x, y) at `scale` screen pixels to an image pixel, as near as keeps the image in view.
  #look(x, y, scale) {
    const { clientWidth, clientHeight } = this.panes[0];
    const whole = Math.min(clientWidth / this.width, clientHeight / this.height);
    this.scale = Math.max(Math.min(scale, this.#paneSide() / CLOSEST_PX), whole);
    this.fitted = this.scale === whole;
    const within = (centre, half, size) => (2 * half >= size ? size / 2 : clamp(centre, half, size - half));
    this.x = within(x, clientWidth / this.scale / 2, this.width);
    this.y = within(y, clientHeight / this.scale / 2, this.height);
    this.#draw();
  }

  #draw() {
    const [width, height] = [this.panes[0].clientWidth / this.scale, this.panes[0].clientHeight / this.scale];
    for (const pane of this.panes) {
      pane.setAttribute("viewBox", `${this.x - width / 2} ${this.y - height / 2} ${width} ${height}`);
      pane.classList.toggle("magnified", this.scale > 2);
    }
    this.root.querySelector(".zoom-level").textContent = `${Math.round(this.scale * 100)} %`;
  }

  // A layer is fetched when it is first asked for, since making it takes a fresh inspection.
  #showLayer(toggle) {
    const layer = this.root.querySelector(`.layer-${toggle.dataset.layer}`);
    layer.classList.toggle("off", !toggle.checked);
    if (!toggle.checked || !layer.dataset.src || layer.hasAttribute("href")) return;
    toggle.ariaBusy = "true";
    layer.onload = () => (toggle.ariaBusy = "false");
    layer.onerror = async () => {
      toggle.ariaBusy = "false";
      toggle.checked = false;
      layer.removeAttribute("href");
      this.root.dispatchEvent(new CustomEvent("layerfailed", { detail: layer.dataset.src }));
    };
    layer.setAttribute("href", layer.dataset.src);
  }

  #listen(pane) {
    const inImage = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(pane.getScreenCTM().inverse());
    pane.addEventListener("pointerdown", (event) => {
      pane.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
      this.#boxStart = this.onBox && this.#pointers.size === 1 ? inImage(event) : null;
    });
    pane.addEventListener("pointermove", (event) => {
      if (!this.#pointers.has(event.pointerId)) return;
      if (this.#boxStart) this.onBox(this.#box(inImage(event)), false);
      else this.#drag(event);
      this.#pointers.set(event.pointerId, event);
    });
    for (const type of ["pointerup", "pointercancel"]) {
      pane.addEventListener(type, (event) => {
        if (this.#boxStart && type === "pointerup") this.onBox(this.#box(inImage(event)), true);
        this.#boxStart = null;
        this.#pointers.delete(event.pointerId);
      });
    }
    pane.addEventListener("wheel", (event) => {
      event.preventDefault();
      const [at, factor] = [inImage(event), event.deltaY < 0 ? 1.25 : 0.8];
      this.#look(at.x + (this.x - at.x) / factor, at.y + (this.y - at.y) / factor, this.scale * factor);
    });
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    const other = [...this.#pointers.values()].find((pointer) => pointer.pointerId !== event.pointerId);
    const gap = (pointer) => Math.hypot(pointer.clientX - other.clientX, pointer.clientY - other.clientY) || 1;
    const share = this.scale * this.#pointers.size;
    this.#look(
      this.x - (event.clientX - before.clientX) / share,
      this.y - (event.clientY - before.clientY) / share,
      other ? (this.scale * gap(event)) / gap(before) : this.scale,
    );
  }

  #box(end) {
    const span = (from, to, size) => [from, to].map((at) => Math.round(clamp(at, 0, size))).sort((a, b) => a - b);
    const [left, right] = span(this.#boxStart.x, end.x, this.width);
    const [top, bottom] = span(this.#boxStart.y, end.y, this.height);
    return { x: left, y: top, width: right - left, height: bottom - top };
  }
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}
