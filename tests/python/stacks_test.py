"""`bfc run --stacks`: lines and kinds in the allocator's own traces and dumps."""

from conftest import Shell

TRAIN = """\
import numpy, torch
table = numpy.ones(3 << 17)
model = torch.nn.Sequential(*(torch.nn.Linear(512, 512) for _ in range(4)))
optimizer = torch.optim.Adam(model.parameters())
for batch in (100, 100, 100, 8000):
    optimizer.zero_grad()
    loss = model(torch.randn(batch, 512)).sum()
    loss.backward()
    optimizer.step()
"""
WEIGHTS = 4 * 513 * 512 * 4


def test_traces_and_dumps_tell_lines_and_kinds(shell: Shell) -> None:
    flags = ("--stacks", "--conf", "limit=72MiB", "--record", "t.csv", "--dump", "s.pb")
    shell.run(*flags, shell.write(TRAIN), status=1)
    report = shell.bfc("analyze", "s.pb")["reports"][0]
    for answer in (report, shell.bfc("analyze", "t.csv")["traces"][0]):
        assert answer["kinds"]["weights"] == WEIGHTS
        assert 0 <= answer["kinds"]["optimizer"] - 2 * WEIGHTS < 4096  # It counts its steps.
        lines = {held["line"]: held["bytes"] for held in answer["holders_by_line"]}
        assert next(iter(lines)) == "script.py:7" and lines["script.py:2"] == 3 << 20
        assert answer["holders_by_operator"][0]["op_name"] == "aten::linear"
    assert report["failed_op_name"] == "aten::linear"
