// Follows long work. An element with `data-follows` names where to ask; when the work ends, the page is loaded again.

const ASK_EVERY_MS = 500;

async function follow(element) {
  const answer = await fetch(element.dataset.follows).then((response) => response.json()).catch(() => ({}));
  if (answer.running === false) return answer.go ? location.assign(answer.go) : location.reload();
  if (answer.total) {
    Object.assign(element.querySelector("progress"), { max: answer.total, value: answer.done });
    element.querySelector("[data-count]").textContent = `${answer.done} of ${answer.total}`;
  }
  const gallery = document.querySelector(".gallery[data-pictures]");
  while (gallery && gallery.children.length < (answer.done ?? 0)) {
    const card = document.getElementById("picture-card").content.cloneNode(true);
    card.querySelector("img").src = `${gallery.dataset.pictures}/${gallery.children.length + 1}.jpg`;
    gallery.append(card);
  }
  setTimeout(follow, ASK_EVERY_MS, element);
}

document.querySelectorAll("[data-follows]").forEach(follow);
