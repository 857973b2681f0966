// Starts Lighthouse's worker, whose file this page shows, and hands what it says to the bindings of `lighthouse.rs`.

new Promise((resolve, reject) => {
  globalThis.lighthouse = new Worker(location.href, { type: "module" });
  globalThis.lighthouse.onerror = (event) => reject(new Error(event.message ?? "its worker cannot be loaded"));
  globalThis.lighthouse.onmessage = ({ data }) => {
    if (data === "workerReady") {
      resolve();
    } else if (data.action === "sendProtocolMessage") {
      globalThis.toBrowser(data.args.message);
    } else if (data.result?.lhr) {
      globalThis.giveReport(JSON.stringify(data.result.lhr));
    } else if (data.id) {
      globalThis.giveError(String(data.result?.message ?? data.error ?? "it gave no report"));
    }
  };
});
