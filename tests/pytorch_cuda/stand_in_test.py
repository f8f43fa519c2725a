"""The stand-in must catch PyTorch's own kernels and copies, or passing on it shows nothing."""

from conftest import Shell


def test_work_on_memory_that_is_gone_closed_or_busy_is_caught(shell: Shell) -> None:
    shell.python("""
        import ctypes, pytest, torch
        violations = ctypes.CDLL(None).stand_in_take_violations
        violations.restype = ctypes.c_char_p

        def view(tensor, device):
            storage = torch._C._construct_storage_from_data_pointer(tensor.data_ptr(), device, 4096)
            return torch.empty(0, device=device).set_(storage)

        def expect(rule, work):
            with pytest.raises(RuntimeError):
                work()
            assert rule in violations()

        tensor = torch.ones(1024, device="cuda")
        with torch.cuda.stream(torch.cuda.Stream()):
            tensor.add_(1)
        assert b"another stream" in violations()
        expect(b"access must be set", view(tensor, torch.device("cuda:1")).neg_)

        graph, stale = torch.cuda.CUDAGraph(), view(tensor, tensor.device)
        with torch.cuda.graph(graph):
            stale.neg_()
        del tensor
        address = ctypes.c_void_p(stale.data_ptr())
        assert ctypes.CDLL(None).cudaFree(address) == 0
        for work in (stale.neg_, stale.cpu, graph.replay):
            expect(b"must be mapped", work)
        import os; os._exit(0)  # PyTorch's allocator has been lied to.
    """)
