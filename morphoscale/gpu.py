"""Whether this process has a GPU that runs torch's kernels."""


def gpu_device() -> str:
    """Torch's name for it, after a trial. Raises `RuntimeError` with the cause if there is none.

    Torch also counts cards that are too old for the kernels that it was built with.
    """
    import torch

    if not torch.cuda.is_available():
        raise RuntimeError("torch finds no GPU there. Check its driver and CUDA_VISIBLE_DEVICES")
    ones = torch.ones(1, 1, 3, 3, device="cuda")
    torch.conv2d(ones, ones).item()
    return "cuda"


def best_device() -> str:
    try:
        return gpu_device()
    except RuntimeError:
        return "cpu"
