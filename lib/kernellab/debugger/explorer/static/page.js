// The explorer as a page of its own, which holds all its samples.
import { Explorer } from "./view.js";

const recording = JSON.parse(document.getElementById("recording").textContent);
const showRecorded = ({ index }) => explorer.show({ ...recording.samples[index], blobs: recording.blobs });
const explorer = new Explorer(recording.network, showRecorded, false);
document.getElementById("explorer").append(explorer.root);
showRecorded({ index: recording.opening });
