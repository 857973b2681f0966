// Tries each way to the network that a browser has besides an ordinary request. The page names the listeners.
const { web, socket, peer, transport, worker } = document.documentElement.dataset;
const ended = (start) => new Promise(start).catch(() => {});

const connection = new RTCPeerConnection({ iceServers: [{ urls: `stun:${peer}` }] });
connection.createDataChannel("data");
connection.setLocalDescription();
new WebTransport(`https://${transport}/`).ready.catch(() => {});
ended((end) => new WebSocket(`ws://${socket}/`).addEventListener("close", end));
navigator.serviceWorker.register(`/service_worker.js?${worker}`).catch(() => {});
navigator.sendBeacon(`http://${web}/beacon`, "seen");
window.open(`http://${web}/window`);

const rules = document.createElement("script");
rules.type = "speculationrules";
rules.textContent = JSON.stringify({ prefetch: [{ urls: ["/speculated"] }] });
document.head.append(rules);
for (const rel of ["prefetch", "preconnect"]) {
  document.head.append(Object.assign(document.createElement("link"), { rel, href: `http://${web}/${rel}` }));
}

// The site holds this answer back, which gives all of the above real time. It says whether to wait again.
(async () => {
  while ((await (await fetch("/wait")).text()) === "again");
  document.body.append(Object.assign(document.createElement("main"), { textContent: "Tried" }));
})();
