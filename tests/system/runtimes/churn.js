// Two threads build trees for the collector, and make the JIT throw code away.
const { Worker, isMainThread, parentPort } = require("worker_threads");

function build(depth, leaf) {
    return depth ? { left: build(depth - 1, leaf), right: build(depth - 1, leaf) } : leaf;
}

function size(tree) {
    return tree.left ? 1 + size(tree.left) + size(tree.right) : String(tree).length;
}

let sum = 0;
for (let round = 0; round < 120; round++)
    sum += size(build(7 + round % 6, [1, 0.5, "leaf"][Math.floor(round / 40)]));
sum += "a1b22c333".repeat(2000).match(/[a-c]\d+/g).length;

if (isMainThread)
    new Worker(__filename).on("message", other => console.log(sum, other));
else
    parentPort.postMessage(sum);
