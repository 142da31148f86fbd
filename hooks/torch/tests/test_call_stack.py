"""The call stacks of dumps and numerical findings lead with the program's own frames."""

import threading

from weir_torch import _call_stack

LIBRARY = "/env/lib/python3/site-packages/models/llama.py"


def load(file, source):
    namespace = {"__name__": "loaded"}
    exec(compile(source, file, "exec"), namespace)
    return namespace


library = load(
    LIBRARY,
    """\
def attend(action):
    return action()
def layers(depth, action):
    return layers(depth - 1, action) if depth else attend(action)
""",
)
program = load(
    "/project/train.py",
    """\
def step(layers, action):
    return layers(20, action)
def fit(trainer, layers, action):
    return trainer(20, lambda: step(layers, action))
""",
)


def on_new_thread(function, *arguments):
    """Leaves this file and pytest out of the call stack."""
    results = []
    thread = threading.Thread(
        target=results.extend, args=[map(function, *([each] for each in arguments))]
    )
    thread.start()
    thread.join()
    return results[0]


def test_the_programs_line_comes_before_a_deep_librarys_innermost_lines():
    frames = on_new_thread(program["step"], library["layers"], _call_stack.user_first_frames)
    assert frames == ["/project/train.py:2", f"{LIBRARY}:2", f"{LIBRARY}:4", f"{LIBRARY}:4"]


def test_a_trainer_between_the_programs_frames_is_left_out():
    layers = library["layers"]
    frames = on_new_thread(program["fit"], layers, layers, _call_stack.user_first_frames)
    assert frames[:3] == ["/project/train.py:2", "/project/train.py:4", "/project/train.py:4"]
    assert frames[3:] == [f"{LIBRARY}:2", f"{LIBRARY}:4", f"{LIBRARY}:4"]


def test_a_program_that_is_itself_installed_keeps_its_innermost_frames():
    frames = on_new_thread(library["layers"], 20, _call_stack.user_first_frames)
    assert frames == [f"{LIBRARY}:2", *[f"{LIBRARY}:4"] * 5]


def test_trace_events_keep_the_innermost_frames():
    frames = on_new_thread(program["step"], library["layers"], _call_stack.user_frames)
    assert frames == [f"{LIBRARY}:2", *[f"{LIBRARY}:4"] * 5]


def test_a_cached_line_follows_its_instruction_and_goes_with_its_function():
    for blank_lines in range(20):
        source = "\n" * blank_lines + "def twice(frames):\n    a = frames()\n    return a, frames()"
        twice = load("/project/reloaded.py", source).pop("twice")
        lines = [[f"/project/reloaded.py:{blank_lines + line}"] for line in (2, 3)]
        for _ in range(2):
            assert list(on_new_thread(twice, _call_stack.user_frames)) == lines
    key = id(twice.__code__)
    assert key in _call_stack._lines_by_code
    del twice
    assert key not in _call_stack._lines_by_code


def test_autograds_thread_borrows_the_line_that_called_backward(monkeypatch):
    on_new_thread(program["step"], library["layers"], _call_stack.note_backward)
    monkeypatch.setattr(_call_stack, "in_backward", lambda: True)
    frames = on_new_thread(library["attend"], _call_stack.user_first_frames)
    assert frames == ["/project/train.py:2", f"{LIBRARY}:2"]
