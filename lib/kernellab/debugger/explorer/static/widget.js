// The explorer as an anywidget. Python is asked only for another sample, and for the rest of a large layer.
import { Explorer } from "./view.js";

// Python says at once that it has heard. A kernel that was restarted never does, and no event tells of that everywhere.
const PATIENCE_MS = 4000;
const NO_ANSWER = "Python isn't answering. If no other cell is running, the kernel was restarted: run this cell again.";

export default {
  render({ model, el }) {
    let timer;
    const ask = (request) => {
      timer ??= setTimeout(() => {
        timer = null;
        explorer.settle(NO_ANSWER);
      }, PATIENCE_MS);
      try {
        model.send(request);
      } catch {
        explorer.settle(NO_ANSWER); // JupyterLab knows already.
      }
    };
    const explorer = new Explorer(model.get("_network"), ask, true);
    const show = () => explorer.show(model.get("_sample"));
    const hear = ({ error, layer, answer }) => {
      clearTimeout(timer);
      timer = null;
      if (error) explorer.settle(error);
      if (layer) explorer.complete(layer, answer);
    };
    model.on("change:_sample", show);
    model.on("msg:custom", hear);
    el.append(explorer.root);
    show();
    return () => {
      clearTimeout(timer);
      model.off("change:_sample", show);
      model.off("msg:custom", hear);
    };
  },
};
