"""Wrapping a torch network as a Thinc layer that is built late and saved with its shape."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from io import BytesIO
from typing import Any, cast

import torch
from thinc.api import Model, Ops, PyTorchShim, get_torch_default_device, torch2xp, xp2torch

from ..nn.base import Network
from .spec import LayerSpec

Backprop = Callable[[Any], Any]


def _to_bytes(network: Network) -> bytes:
    state = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            value = parameter.detach().cpu()
            state[name] = value.half() if torch.equal(value.half().float(), value) else value
    buffer = BytesIO()
    torch.save({"settings": network.settings, "state": state}, buffer)
    return buffer.getvalue()


def _from_bytes(
    build: Callable[..., Network], _old: Network | None, data: bytes, device: torch.device
) -> Network:
    saved = torch.load(BytesIO(data), map_location="cpu", weights_only=True)
    with torch.random.fork_rng(devices=[]):
        network = build(**saved["settings"])
    trainable = {name for name, value in network.named_parameters() if value.requires_grad}
    if trainable != saved["state"].keys():
        raise ValueError(f"the saved parameters do not fit {type(network).__name__}")
    network.load_state_dict(saved["state"], strict=False)
    network.after_loading()
    return network.to(device)


class _NetworkShim(PyTorchShim):
    @contextmanager
    def use_params(self, params: dict[Any, Any]) -> Iterator[None]:
        """Swap in the optimizer's averages. Thinc's own looks for keys that it never writes."""
        named = self._model.named_parameters() if self._model is not None else ()
        chosen = {
            value: params[self.id, name] for name, value in named if (self.id, name) in params
        }
        before = {parameter: parameter.detach().clone() for parameter in chosen}

        def assign(values: dict[torch.Tensor, torch.Tensor]) -> None:
            with torch.no_grad():
                for parameter, value in values.items():
                    self._model.before_editing()
                    parameter.copy_(value)

        assign({parameter: xp2torch(array) for parameter, array in chosen.items()})
        try:
            yield
        finally:
            assign(before)


def empty_shim(build: Callable[..., Network]) -> PyTorchShim:
    """Return a shim with no network yet. `build` makes one from its saved settings."""
    return _NetworkShim(
        None, serialize_model=_to_bytes, deserialize_model=partial(_from_bytes, build)
    )


def network_of(layer: Model) -> Any:
    return layer.shims[0]._model


def set_network(layer: Model, network: Network) -> None:
    layer.shims[0]._model = network.to(get_torch_default_device())


def device_of(layer: Model) -> torch.device:
    return next(network_of(layer).parameters()).device


def has_native_bfloat16(device: torch.device) -> bool:
    """Tell whether a device has bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def training_precision(layer: Model) -> AbstractContextManager[Any]:
    device = device_of(layer)
    mixed = layer.attrs["options"].mixed_precision and has_native_bfloat16(device)
    return torch.autocast(device.type, torch.bfloat16) if mixed else nullcontext()


def move_to(model: Model, ops: Ops, device: torch.device) -> None:
    """Put a model whose parameters are all in torch networks on a device."""
    for layer in model.walk():
        layer.ops = ops
        if layer.shims:
            network_of(layer).to(device)


def torch_forward(layer: Model, is_train: bool, *args: Any, **kwargs: Any) -> tuple[Any, Backprop]:
    """Call the layer's network on tensors, and return its output as a Thinc array.

    This bypasses the shim, which turns CUDA's autocast off, and which turns dropout back on after
    predicting, for other threads too.
    """
    network, device = network_of(layer), device_of(layer)
    if is_train:
        network.set_dropout(layer.attrs["dropout_rate"])
    network.train(is_train)
    with training_precision(layer) if is_train else nullcontext(), torch.set_grad_enabled(is_train):
        output = network(*args, **kwargs)

    def backprop(gradient: Any) -> None:
        output.backward(xp2torch(gradient, device=device).to(output.dtype))

    return torch2xp(output.float()), backprop


def forward_on_vectors(
    layer: Model, is_train: bool, vectors: Any, **kwargs: Any
) -> tuple[Any, Backprop]:
    """Call a network on an earlier layer's output. The callback returns that output's gradient."""
    tensor = xp2torch(vectors, requires_grad=is_train, device=device_of(layer))
    output, backward = torch_forward(layer, is_train, tensor, **kwargs)

    def backprop(gradient: Any) -> Any:
        backward(gradient)
        return torch2xp(cast(torch.Tensor, tensor.grad))

    return output, backprop


def torch_layer(
    name: str,
    forward: Callable[..., Any],
    *,
    build: Callable[..., Network],
    spec: LayerSpec,
    init: Callable[..., None] | None = None,
) -> Model:
    """Return a layer whose network is made by `init`, or by `build` when it is loaded."""
    attrs = {"options": spec, "dropout_rate": 0.0}
    return Model(name, forward, init=init, shims=[empty_shim(build)], attrs=attrs)
