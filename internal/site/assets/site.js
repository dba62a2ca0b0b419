// The menu, the search and the map's highlighting. Pages can be read without them.
// Text from a document is only ever assigned to textContent.
"use strict";

const evgen = (() => {
  const page = document.documentElement.dataset;
  const menu = document.getElementById("menu");
  const input = document.getElementById("search");
  const results = document.getElementById("results");

  function element(tag, text = "") {
    const made = document.createElement(tag);
    made.textContent = text;
    return made;
  }

  function link(text, path) {
    const a = element("a", text);
    a.href = page.root + path;
    return a;
  }

  function menuLink(text, path) {
    const a = link("", path);
    // A long name breaks between its words.
    for (const word of text.match(/[A-Z]*[^A-Z./_]*[./_]*/g)) a.append(word, element("wbr"));
    if (path === page.page) a.setAttribute("aria-current", "page");
    return a;
  }

  function fillApplication(details, application) {
    details.append(menuLink("About", application.Path));
    for (const section of ["Channels", "Messages", "Schemas"]) {
      const entries = application[section];
      if (entries.length === 0) continue;
      const list = element("details");
      list.className = "section";
      list.open = entries.length <= 20 || entries.some((entry) => entry.Path === page.page);
      list.append(element("summary", `${section} (${entries.length})`));
      for (const entry of entries) list.append(menuLink(entry.Text, entry.Path));
      details.append(list);
    }
  }

  function showNavigation(applications) {
    menu.replaceChildren(menuLink("Overview", "index.html"));
    const current = applications.find((a) => a.Path === page.application) ??
      applications.find((a) => applications.length === 1 || a.Channels.some((c) => c.Path === page.page));
    for (const application of applications) {
      const details = element("details");
      details.append(element("summary", application.Text));
      if (application === current) {
        fillApplication(details, application);
        details.open = true;
      } else {
        details.addEventListener("toggle", () => fillApplication(details, application), { once: true });
      }
      menu.append(details);
    }
    const here = menu.querySelector("[aria-current]");
    if (here && here.offsetTop > menu.clientHeight - 60) menu.scrollTop = here.offsetTop - menu.clientHeight / 2;
  }

  // The index is loaded when the search is first used.
  const maxResults = 40;
  let index = null;
  let indexIsRequested = false;
  let selected = 0;

  // fold lets "order id" find orderId and order_id.
  const fold = (text) => text.toLowerCase().replace(/[\s._\-/:]+/g, "");

  function requestIndex() {
    if (indexIsRequested) return;
    indexIsRequested = true;
    const script = element("script");
    script.src = page.root + "assets/search.js";
    document.head.append(script);
  }

  function useIndex(entries) {
    index = [];
    const add = (name, kind, within, about, path) =>
      index.push({ name, kind, within, about, path, folded: fold(name), rest: fold(within) + " " + fold(about) });
    for (const e of entries) {
      add(e.Text, e.Kind, e.Within ?? "", e.About ?? "", e.Path);
      const within = e.Within ? `${e.Text}, ${e.Within}` : e.Text;
      for (const [name, anchor, about] of e.Fields ?? []) add(name, "field", within, about, `${e.Path}#${anchor}`);
    }
    search();
  }

  const kindBonus = { application: 4, message: 3, channel: 2, schema: 1 };

  // score is 0 unless the entry has every word.
  function score(entry, words, whole) {
    let total = entry.folded === whole ? 200 : entry.folded.startsWith(whole) ? 40 : 0;
    for (const word of words) {
      if (entry.folded.includes(word)) total += 20;
      else if (entry.rest.includes(word)) total += 5;
      else return 0;
    }
    return total + (kindBonus[entry.kind] ?? 0);
  }

  function showResults(shown) {
    results.hidden = !shown;
    input.setAttribute("aria-expanded", shown);
  }

  function search() {
    const words = input.value.split(/\s+/).map(fold).filter(Boolean);
    showResults(words.length > 0 && index !== null);
    if (results.hidden) return;
    const whole = words.join("");
    const found = index
      .map((entry) => ({ entry, score: score(entry, words, whole) }))
      .filter((hit) => hit.score > 0)
      .sort((a, b) => b.score - a.score || a.entry.name.length - b.entry.name.length);
    results.replaceChildren(...found.slice(0, maxResults).map((hit, i) => result(hit.entry, i)));
    if (found.length === 0) results.append(element("p", "Nothing found"));
    if (found.length > maxResults) results.append(element("p", `${found.length - maxResults} more: add a word`));
    select(0);
  }

  function result(entry, i) {
    const a = link("", entry.path);
    const place = element("span", entry.within ? ` ${entry.kind} in ${entry.within}` : ` ${entry.kind}`);
    place.className = "minor";
    a.id = `result-${i}`;
    a.setAttribute("role", "option");
    a.append(element("strong", entry.name), place, element("small", entry.about));
    return a;
  }

  function select(i) {
    const all = results.querySelectorAll("a");
    if (all.length === 0) return;
    selected = (i + all.length) % all.length;
    all.forEach((a, j) => a.setAttribute("aria-selected", j === selected));
    all[selected].scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", all[selected].id);
  }

  input.parentElement.hidden = false;
  input.addEventListener("focus", requestIndex);
  input.addEventListener("focus", search);
  input.addEventListener("input", requestIndex);
  input.addEventListener("input", search);
  input.addEventListener("keydown", (event) => {
    if (results.hidden || event.isComposing) return;
    if (event.key === "ArrowDown") select(selected + 1);
    else if (event.key === "ArrowUp") select(selected - 1);
    else if (event.key === "Enter") results.querySelectorAll("a")[selected]?.click();
    else if (event.key === "Escape") showResults(false);
    else return;
    event.preventDefault();
  });
  document.addEventListener("click", (event) => {
    if (event.target !== input) showResults(false);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || document.activeElement === input) return;
    event.preventDefault();
    input.focus();
  });

  const menuButton = document.getElementById("menu-button");
  menuButton.hidden = false;
  menuButton.addEventListener("click", () => {
    const isOpen = menu.classList.toggle("open");
    menuButton.setAttribute("aria-expanded", isOpen);
  });

  for (const pre of navigator.clipboard ? document.querySelectorAll("pre.copy") : []) {
    const text = pre.textContent;
    const button = element("button", "Copy");
    button.addEventListener("click", async () => {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy"), 1500);
    });
    pre.prepend(button);
  }

  // trace lights a node, and all that lies before or after it. With no node it lights nothing.
  function trace(map, node) {
    const lit = new Set(node ? [node.dataset.id] : []);
    const edges = [...map.querySelectorAll(".edge")];
    const litEdges = new Set();
    for (const [near, far] of [["from", "to"], ["to", "from"]]) {
      let reached = new Set(node ? [node.dataset.id] : []);
      while (reached.size > 0) {
        const step = edges.filter((edge) => reached.has(edge.dataset[near]));
        step.forEach((edge) => litEdges.add(edge));
        reached = new Set(step.map((edge) => edge.dataset[far]));
        reached.forEach((id) => lit.add(id));
      }
    }
    map.classList.toggle("tracing", Boolean(node));
    for (const edge of edges) edge.classList.toggle("lit", litEdges.has(edge));
    for (const other of map.querySelectorAll(".node")) other.classList.toggle("lit", lit.has(other.dataset.id));
  }

  for (const map of document.querySelectorAll(".map")) {
    for (const type of ["mouseover", "focusin"]) map.addEventListener(type, (event) => trace(map, event.target.closest(".node")));
    for (const type of ["mouseleave", "focusout"]) map.addEventListener(type, () => trace(map, null));
  }

  return { showNavigation, useIndex };
})();
