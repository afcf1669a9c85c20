from typing import Any

from kernellab.runner import Fault, Outcome, shipping, wire


class Program:
    def __init__(self, payload: bytes, *, loops: bool, views: bool, rules: bool) -> None:
        self.contents, self.rules = wire.decode(payload), rules
        self.parallel = self.contents.get("parallel")
        self.function = None

    def running_site(self) -> Any:
        return None

    def run_bare(self, args: Any) -> Outcome:
        return self.call(args, {}, False)

    def call(self, args: Any, kwargs: Any, checked: bool) -> Outcome:
        if self.contents["refusal"] and (self.rules or "pickle" not in self.contents):
            return Outcome(fault=Fault(**self.contents["refusal"]))
        try:
            self.function = self.function or shipping.loads(self.contents["pickle"])
            return Outcome(self.function(*args, **kwargs))
        except NotImplementedError:
            return Outcome(fault=Fault("not-implemented", "Your function isn't written yet."))
        except Exception as error:
            return Outcome(fault=Fault("exception", repr(error)[:300]))
