// The explorer as an anywidget. Python is asked only for another sample.
import { Explorer } from "./view.js";

export default {
  render({ model, el }) {
    const explorer = new Explorer(model.get("_network"), (request) => model.send(request), true);
    const show = () => explorer.show(model.get("_sample"));
    const complain = ({ error }) => explorer.settle(error);
    model.on("change:_sample", show);
    model.on("msg:custom", complain);
    el.append(explorer.root);
    show();
    return () => {
      model.off("change:_sample", show);
      model.off("msg:custom", complain);
    };
  },
};
