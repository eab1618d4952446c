// In a frame as tall as this page, as in the app, it is the outer page that scrolls. The controls
// then stick to the top of the part that is in view.
if (frameElement) {
  const follow = () => {
    const hidden = Math.max(-frameElement.getBoundingClientRect().top, 0);
    document.documentElement.style.setProperty("--scrolled-past", `${hidden}px`);
  };
  for (const event of ["scroll", "resize"]) parent.addEventListener(event, follow, { passive: true });
  follow();
}

// The run is all in the page already. A part shows while the slider is between its two ends.
for (const player of document.querySelectorAll(".player")) {
  const [play, back, forward, slider, counter] = player.querySelector(".controls").children;
  const parts = player.querySelectorAll("[data-from]");
  const last = Number(slider.max);
  const labels = { play: play.textContent, pause: play.dataset.pause };
  let timer = null;

  const shows = (part, frame) => part.dataset.from <= frame && frame <= part.dataset.to;
  // A calculation's picture is fullest just before its closing check.
  const printed = last - player.classList.contains("arithmetic");
  for (const part of parts) part.classList.toggle("printed", shows(part, printed));

  const show = (wanted) => {
    slider.value = wanted;
    const frame = slider.valueAsNumber;
    for (const part of parts) part.classList.toggle("now", shows(part, frame));
    counter.value = `${frame + 1} / ${last + 1}`;
    slider.ariaValueText = player.querySelector(".working .now h3").textContent;
    if (frame === last) pause();
  };
  const pause = () => {
    clearInterval(timer);
    timer = null;
    play.textContent = labels.play;
  };
  const move = (by) => {
    pause();
    show(slider.valueAsNumber + by);
  };

  play.onclick = () => {
    if (timer) return pause();
    if (slider.valueAsNumber === last) show(0);
    timer = setInterval(() => show(slider.valueAsNumber + 1), 1000 * player.dataset.seconds);
    play.textContent = labels.pause;
  };
  back.onclick = () => move(-1);
  forward.onclick = () => move(1);
  slider.oninput = () => move(0);
  show(0);
}
