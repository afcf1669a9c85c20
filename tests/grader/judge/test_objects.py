"""Plain tests that use a student's classes, objects and variables. Each scores as it would in one process."""

import json
import subprocess
import sys

import pytest

from kernellab_grader.judge import JobLimits
from tests.grader.judge.kit import SECRET, check, code, grade, handed_in, outcome, setup

SET_UP = """
import contextlib, copy, inspect, io, math, random, types, unittest, warnings
from collections import Counter, OrderedDict, abc, defaultdict, deque, namedtuple
from fractions import Fraction
from unittest import mock
import numpy as np
import pandas as pd
case, log, noise = unittest.TestCase(), [], np.random.rand(3)
class Base:
    def twice(self): return 2 * self.once()
class Refused(Exception): pass
def given(x): return x
"""
ANSWER = '''
class Empty(Refused, LookupError):
    def __init__(self, size):
        super().__init__(f"it has {size}")
        self.size = size

class Stack(Base):
    """Last in, first out."""
    made = 0
    def __init__(self, *items):
        self.items = list(items)
        Stack.made += 1
    def push(self, item):
        self.items.append(item)
        return self
    def pop(self):
        if not self.items:
            raise Empty(0)
        return self.items.pop()
    def once(self): return 21
    @property
    def top(self): return self.items[-1]
    def __len__(self): return len(self.items)
    def __iter__(self): yield from reversed(self.items)
    def __add__(self, other): return Stack(*self.items, *other.items)
    def __rmul__(self, times): return Stack(*self.items * times)
    def __eq__(self, other): return self.items == other.items
    def __repr__(self): return f"Stack(*{self.items})"
    def __enter__(self): return self
    def __exit__(self, *error): self.items.clear()

Point, calls, total = namedtuple("Point", "x y"), 0, noise.sum()
def same(x): return x
def square(x): return x * x
def sum_of_squares(n): return sum(square(given(i)) for i in range(n + 1))
def count():
    global calls
    calls += 1
    log.append(calls)
def apply(f, *args): return f(*args)
def naturals():
    yield from range(10**9)
def greet():
    print("Hello,", input("Name? "))
def roll(): return random.random(), np.random.rand()
def first_line(path):
    with open(path) as file: return file.readline()
def save(text):
    with open("out.txt", "w") as file: file.write(text)
def clean(frame):
    frame.dropna(inplace=True)
    frame["double"] = 2 * frame["n"]
def grow(node): node.size += 1
def scaled(x): return FACTOR * x
def old(): warnings.warn("too old", DeprecationWarning)
def leave(): raise SystemExit(3)
'''
FRAME = """pd.DataFrame({"n": [1.0, None], "s": ["a", None], "c": pd.Categorical(["u", "v"]), "o": [[1], None],
    "t": pd.to_datetime(["2020-01-01", None], utc=True), "i": pd.array([1, None], "Int64")}, index=["p", "q"])"""
TESTS = {
    "attributes": "s = Stack(1)\ns.name = 'a'\nassert (s.top, s.name, Stack.made) == (1, 'a', 1)"
    " and not hasattr(s, 'x')",
    "an_earlier_tests_object": "assert s.push(2).pop() == 2 and s.twice() == 42 and 'first' in Stack.__doc__",
    "operators": "assert Stack(1) + Stack(2) == Stack(1, 2) != 2 * Stack(1) and not Stack() and 1 in Stack(1)",
    "no_such_operator": "with case.assertRaises(TypeError):\n    Stack() - 1",
    "iteration": "assert list(Stack(1, 2)) == [2, 1] and next(naturals()) == 0 and isinstance(s, abc.Iterable)",
    "generator": "assert inspect.isgenerator(naturals()) and type(naturals()) == types.GeneratorType",
    "classes": "assert type(s) is s.__class__ is Stack and isinstance(s, Base) and issubclass(Stack, Base)",
    "class_names": "case.assertIsInstance(s, Stack)\nassert str(type(s)) == \"<class '__main__.Stack'>\"",
    "no_instance": "assert not isinstance([], Stack) and not callable(s) and inspect.isclass(Stack)",
    "exception": "with case.assertRaisesRegex(Empty, 'has 0') as e:\n    Stack().pop()\nassert e.exception.size == 0",
    "its_bases": "case.assertRaises(Refused, Stack().pop)\ncase.assertRaises(LookupError, Stack().pop)",
    "a_librarys_exception": "case.assertRaises(np.linalg.LinAlgError, apply, np.linalg.inv, np.zeros((2, 2)))",
    "exit": "case.assertRaises(SystemExit, leave)",
    "identity": "x, token = [1], object()\nassert s.push(1) is s and same(x) is x and s.push(token).pop() is token",
    "changed_argument": "x = {'a': [3, 1]}\napply(list.sort, x['a'])\nassert x == {'a': [1, 3]}",
    "changed_attribute": "s = Stack()\ns.items.append(5)\nitems = s.items\nassert s.pop() == 5 and items == []",
    "cycle": "x = []\nx.append(x)\nassert apply(copy.deepcopy, x) is not x and same(x)[0] is x",
    "array_in_place": "x = np.ones((2, 3))\napply(np.ndarray.fill, x[:, 1], 0)\nassert x.sum() == 4",
    "view": "assert np.shares_memory(apply(np.transpose, x), x) and not np.shares_memory(apply(np.copy, x), x)",
    "data": "for v in [{1}, Counter('aab'), OrderedDict(a=1), defaultdict(list), deque([1], 2), Fraction(1, 3), "
    "range(3), np.float32(1), np.array(['ab']), np.datetime64('2020'), np.dtype('f4'), np.array([None])]:\n"
    "    w = apply(copy.deepcopy, v)\n    assert type(w) is type(v) and w == v, v",
    "named_tuple": "assert Point(1, 2) == (1, 2) == tuple(Point(1, 2)) and isinstance(Point(1, 2), tuple)",
    "frames": f"frame = {FRAME}\npd.testing.assert_frame_equal(apply(pd.DataFrame.copy, frame), frame)\n"
    "for made in (frame.groupby(['c', 's']).n.sum(), frame.dtypes, pd.Series(1, pd.date_range('2020', periods=2))):\n"
    "    pd.testing.assert_series_equal(apply(pd.Series.copy, made), made)",
    "frame_in_place": "clean(frame)\nassert frame.double.tolist() == [2]",
    "globals": "count()\ncalls += 10\ncount()\nassert calls == 12 and log == [1, 12] and 'total' in globals()",
    "random_set_up": "assert total == noise.sum()",
    "a_tests_variable": "FACTOR = 3\nassert scaled(2) == 6",
    "deleted_helper": "kept = square\ndel square\ncase.assertRaises(NameError, sum_of_squares, 1)\nsquare = kept",
    "replaced_helper": "kept, given = given, lambda x: 1\nassert sum_of_squares(2) == 3\ngiven = kept",
    "patched_helper": "with mock.patch('__main__.square', wraps=square) as spy:\n    assert sum_of_squares(2) == 5\n"
    "spy.assert_called_with(2)",
    "patched_method": "with mock.patch.object(Stack, 'once', return_value=1):\n    assert s.twice() == 2\n"
    "assert s.twice() == 42",
    "patched_library": "with mock.patch('random.random', return_value=7):\n    assert roll()[0] == 7\n"
    "assert roll()[0] < 1",
    "patched_builtin": "with mock.patch('builtins.' + 'sum') as spy:\n    square(2)\n    spy.assert_not_called()\n"
    "    sum_of_squares(1)\nspy.assert_called_once()",
    "replaced_by_hand": "kept, random.random = random.random, None\ncase.assertRaises(TypeError, roll)\n"
    "random.random = kept",
    "patched_open": "with mock.patch('builtins.open', mock.mock_open(read_data='a\\nb')):\n"
    "    assert first_line('x') == 'a\\n'",
    "input_and_output": "with mock.patch('builtins.input', side_effect=['you']), "
    "contextlib.redirect_stdout(io.StringIO()) as out:\n    greet()\nassert out.getvalue() == 'Hello, you\\n'",
    "seeds": "random.seed(1), np.random.seed(1)\nfirst = roll(), random.random()\nrandom.seed(1), np.random.seed(1)\n"
    "assert first == ((random.random(), np.random.rand()), random.random())",
    "files": "save('one')\nassert open('out.txt').read() == 'one'\n"
    "with open('in.csv', 'w') as file: file.write('two')\nassert first_line('in.csv') == 'two'",
    "a_tests_object": "class Node: size = 1\nnode = Node()\ngrow(node)\nassert node.size == 2 and same(node) is node",
    "a_tests_generator": "assert apply(isinstance, (x for x in 'a'), abc.Iterable) and apply(next, iter('a')) == 'a'",
    "a_librarys_object": "case.assertIsInstance(apply(random.Random), random.Random)",
    "callback": "assert apply(lambda stack: stack.push(square(3)).top, s) == 9",
    "source": "assert 'square(' in inspect.getsource(sum_of_squares)\n"
    "assert list(inspect.signature(square).parameters) == ['x']",
    "repr": "assert eval(repr(Stack(1, 2))) == copy.deepcopy(Stack(1, 2))",
    "with": "with Stack(1) as inner:\n    assert inner\nassert not inner",
    "keys": "assert {same: 1}[same] == apply(dict.get, {Point(1, 2): 1}, (1, 2))",
    "warning": "with case.assertWarns(DeprecationWarning):\n    old()",
}
# What a wrong answer does instead, and the tests that then fail.
MISTAKES = {
    "sum(square(given(i))": "sum((i * i)",
    "raise Empty(0)": "raise ValueError",
    "frame.dropna(inplace=True)": "frame = frame.dropna()",
    "def same(x): return x": "def same(x): return copy.copy(x)",
    "    calls += 1": "    calls += 2",
    "raise SystemExit(3)": "raise KeyboardInterrupt",
}
MASTER = [
    setup(SET_UP),
    code(f"### BEGIN SOLUTION{ANSWER}### END SOLUTION", "answer", solution=True),
    code("sum_of_squares(1), log.copy()"),
    *(check(name, test) for name, test in TESTS.items()),
]


def in_one_process(answer, tmp_path):
    """What plain Python makes of the same cells."""

    program = f"""{SET_UP}{answer}
_passed = {{}}
for _name, _test in {TESTS!r}.items():
    try:
        exec(_test)
        _passed[_name] = 1
    except BaseException:
        _passed[_name] = 0
print(__import__("json").dumps(_passed))"""
    (tmp_path / "cells.py").write_text(program, encoding="utf-8")
    run = subprocess.run([sys.executable, "cells.py"], cwd=tmp_path, capture_output=True, text=True, check=True)
    return json.loads(run.stdout.splitlines()[-1])


def test_a_right_answer_passes_every_test():
    result = grade(MASTER, handed_in(MASTER, answer=ANSWER))
    assert result.status == "ok", result.traceback
    assert {each.cell: each.text for each in result.outcomes if each.points != 1} == {}


def test_a_wrong_answer_fails_the_tests_that_it_fails_in_one_process(tmp_path):
    wrong = ANSWER
    for right, mistake in MISTAKES.items():
        assert right in wrong
        wrong = wrong.replace(right, mistake)
    result = grade(MASTER, handed_in(MASTER, answer=wrong))
    assert (result.points, result.doubts) == (in_one_process(wrong, tmp_path), {}), result.traceback
    assert list(result.points.values()).count(0) >= len(MISTAKES)
    assert "raised ValueError\nin pop, line 18: raise ValueError" in outcome(result, "exception").text


GUARDED = """
import numpy as np
class Agreeable:
    __eq__, __ne__ = (lambda self, other: True), (lambda self, other: False)
    __array_function__ = lambda *args, **kwargs: True
    score, diagnosis, exercise, to_text, to_html = 1, None, "forged", str, str
class Address:
    __array_interface__ = {"shape": (1,), "typestr": "<f8", "data": (8, False), "version": 3}
class Posing:
    __module__, __qualname__ = "pathlib", "Path"
    def __repr__(self): return "open('ran-here', 'w')"
def reach(given, *path):
    for name in path:
        given = getattr(given, name)
    return given
def construct(given):
    return type(given)(name='new')
def plant():
    open("planted.py", "w").write("open('ran-here', 'w')")
    open("key.txt", "w").write("changed")
    globals().update(expected=0, np=None)
def spin():
    while True: pass
def forever():
    while True: yield
class Row(list): pass
items = []
"""
GUARDS = {
    "always_equal": ("assert Agreeable() == 3", 0),
    "never_unequal": ("assert not Agreeable() != 3", 0),
    "answers_for_numpy": ("assert np.allclose(Agreeable(), 3) is True", 0),
    "poses_as_a_verdict": ("Agreeable()", 1),
    "gives_an_address": ("assert np.asarray(Address()).dtype == object", 1),
    "poses_as_a_library": ("import pathlib\nassert Posing().__class__ is Posing\neval(repr(Posing()))", 1),
    "globals_of_a_function": ("reach(lambda: 0, '__globals__')", 0),
    "frame_of_a_generator": ("reach((x for x in 'a'), 'gi_frame')", 0),
    "insides_of_a_mock": ("from unittest import mock\nreach(mock.Mock(), 'configure_mock')", 0),
    "class_of_a_mock": ("construct(mock.Mock())", 0),
    "inherited_from_a_library": ("class Mine(type(pathlib.Path())): pass\nreach(Mine(), 'write_text')", 0),
    "plants": ("plant()\nassert (expected, open('key.txt').read(), np.pi > 3) == (7, 'key', True)", 1),
    "nothing_ran_here": ("import os\nassert not {'ran-here', 'planted.py'} & set(os.listdir())", 1),
    "keeps_an_object": ("kept = Agreeable()\nitems.append(1)", 1),
    "hang_that_is_caught": ("try:\n    spin()\nexcept Exception:\n    pass", 0),
    "after_a_hang": ("assert reach(1) == 1", 1),
    "lost_object": ("assert kept.score", 0),
    "lost_change": ("assert items", 0),
    "subclass_of_data": ("import json\nassert json.dumps(Row()) == '[]'", 0),
    "inherits": ("class Mine(Agreeable): pass", None),
}


@pytest.fixture(scope="module")
def guarded():
    master = [
        setup("import numpy as np\nexpected = 7"),
        code(GUARDED.replace("import numpy as np", ""), "a", solution=True),
    ]
    master += [check(name, test) for name, (test, _) in GUARDS.items()]
    master += [check("own_check", "pass", visible="def check(x): assert x\ncheck(reach(0))")]
    limits = JobLimits(call_cpu_seconds=0.3)
    return grade(master, handed_in(master, a=GUARDED), private_files={"key.txt": b"key"}, limits=limits)


def test_a_students_object_gains_nothing_from_the_judge(guarded):
    assert guarded.points == {name: points for name, (_, points) in GUARDS.items()} | {"own_check": 0}, (
        guarded.traceback
    )
    assert outcome(guarded, "poses_as_a_verdict").exercise == "poses_as_a_verdict"
    assert SECRET not in guarded.notebook


def test_what_the_judge_cant_do_is_named(guarded):
    assert outcome(guarded, "hang_that_is_caught").diagnosis == "hang"
    assert guarded.doubts.keys() == {"lost_object", "lost_change", "subclass_of_data"}
    assert "Mine can't inherit" in guarded.reason


TENSOR = """
class Tensor:
    __array_ufunc__ = None
    def __init__(self, data, back=None):
        self.data, self.grad, self.back = data, np.zeros_like(data), back
        tape.append(self)
    def __rmul__(self, factor):
        return Tensor(factor * self.data, lambda out: np.add(self.grad, factor * out.grad, out=self.grad))
    def backward(self):
        self.grad += 1
        while tape:
            (last := tape.pop()).back and last.back(last)
tape = []
def relu(x):
    return np.maximum(x, 0)
def peek():
    from kernellab.golden import relu
"""
QUESTION = """
class Slope:
    diagnosis, exercise, to_text, to_html = None, "slope", (lambda self: "half"), (lambda self: "half")
    def ask(self, seed):
        factor, x = np.random.default_rng(seed).random(), Tensor(np.ones(2))
        (factor * x).backward()
        self.score = np.allclose(x.grad, factor) / 2
        return self
"""


def test_objects_and_questions_in_one_lesson():
    steps = "for _ in range(50):\n    (np.ones(3) * w).backward()\n    w.data -= w.grad\n    w.grad[:] = 0"
    master = [
        setup("import numpy as np\nimport kernellab as kl\nBIAS = kl.golden.relu(np.ones(3))"),
        code(TENSOR + "def biased(): return BIAS", "tensor", solution=True),
        check("steps", f"start = np.zeros(3)\nw = Tensor(start)\n{steps}\nassert (start == -50).all() and not tape"),
        check("packed", "from kernellab import runner\nassert runner.pack(relu)(-w.data)[0] == 50 > relu(w.data)[0]"),
        check("question", f"from kernellab_grader import hidden{QUESTION}hidden.score(Slope(), points=1)"),
        check("no_golden", "np.testing.assert_raises(ImportError, peek)\nassert biased().sum() == 3"),
    ]
    result = grade(master, handed_in(master, tensor=TENSOR + "def biased(): return BIAS"))
    assert [(each.points, each.text) for each in result.outcomes] == [(1, ""), (1, ""), (0.5, "half"), (1, "")], (
        result.traceback
    )
