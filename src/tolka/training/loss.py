"""Section 5.4: cross-entropy with label smoothing, fused with the output layer.

The logits, a number for each token and each word of the vocabulary, are the largest tensor in
training. Here they exist for a chunk of tokens at a time, which gives its gradients at once.
"""

from typing import Any

import torch
from torch import Tensor

from tolka.models.kernels import multiply, softmax

CPU_CHUNK = 1 << 22  # logits: few enough to stay in the cache
GPU_CHUNK = 1 << 28


def smoothed_cross_entropy(
    states: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    targets: Tensor,
    smoothing: float,
    consistency: float = 0.0,
) -> Tensor:
    """`cross_entropy(linear(states, weight, bias), targets)` with smoothing, summed over tokens.

    With `consistency`, the second half of the tokens repeats the first under other dropout, and
    that many times the divergence between the two copies is added: R-Drop (Liang et al. 2021).
    """
    if consistency:  # interleave the copies, so that a chunk has both of a token's
        states, targets = (torch.stack(x.chunk(2), 1).flatten(0, 1) for x in (states, targets))
    settings = smoothing, consistency, torch.is_grad_enabled()
    loss: Tensor = _Fused.apply(states, weight, bias, targets, *settings)
    return loss


class _Fused(torch.autograd.Function):
    """The gradient at the logits is softmax(logits) - (1 - ε) · one_hot(target) - ε / vocabulary.

    The last term nearly cancels the small probabilities, and must do so before a product rounds
    them to 8 bits. Applied after it, it would push all embeddings one way at every step.
    """

    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        targets: Tensor,
        smoothing: float,
        consistency: float,
        wants_gradients: bool,
    ) -> Tensor:
        tokens, vocabulary = len(states), len(weight)
        wanted = [wants_gradients and needed for needed in ctx.needs_input_grad[:3]]
        d_states, d_weight, d_bias = (
            torch.zeros_like(tensor) if is_wanted and tensor is not None else None
            for tensor, is_wanted in zip((states, weight, bias), wanted, strict=True)
        )
        target_logits, target_probs = states.new_empty(2, tokens)
        loss = states.new_zeros((), dtype=torch.float32)

        chunks = -(-tokens * vocabulary // (CPU_CHUNK if states.is_cpu else GPU_CHUNK))
        size = 2 * -(-tokens // (2 * chunks))
        scratch = states.new_empty(size, vocabulary)
        for rows in (slice(start, start + size) for start in range(0, tokens, size)):
            x = states[rows]
            # Not gather and scatter, which on a CPU make a float32 copy of all the logits.
            at_target = torch.arange(len(x), device=x.device), targets[rows]
            logits = multiply(x, weight.T, out=scratch[: len(x)])
            if bias is not None:
                logits += bias
            target_logits[rows] = logits[at_target]
            gaps = logits[0::2] - logits[1::2] if consistency else None
            probs = softmax(logits)
            target_probs[rows] = probs[at_target]

            if gaps is not None:
                loss += _add_divergence(probs[0::2], probs[1::2], gaps, consistency)
            d_logits = probs.index_put_(at_target, probs[at_target] - (1 - smoothing))
            d_logits -= smoothing / vocabulary
            if d_states is not None:
                multiply(d_logits, weight, out=d_states[rows])
            if d_weight is not None:
                multiply(d_logits.T, x, d_weight, out=d_weight)
            if d_bias is not None:
                d_bias += d_logits.sum(0)

        ctx.save_for_backward(d_states, d_weight, d_bias)

        # A probability too small for float32 caps its token's loss at 87. Its gradient stays exact.
        loss -= target_probs.float().clamp(min=torch.finfo(torch.float32).tiny).log().sum()
        mean_logits = states.sum(0).float() @ weight.mean(0).float()
        if bias is not None:
            mean_logits += tokens * bias.float().mean()
        return loss.add_(target_logits.float().sum() - mean_logits, alpha=smoothing)

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        gradients = (None if saved is None else saved * d_loss for saved in ctx.saved_tensors)
        return *gradients, None, None, None, None


def _add_divergence(p: Tensor, q: Tensor, gaps: Tensor, weight: float) -> Tensor:
    """Return weight · (KL(p‖q) + KL(q‖p)) / 2, and add to p and q its gradient at their logits.

    With `gaps` the difference of the logits, the two divergences sum to Σ (p - q) · gaps.
    """
    half = weight / 2
    mean_p, mean_q = (x[:, None] @ gaps[:, :, None] for x in (p, q))
    apart = p - q
    p.addcmul_(p, gaps.sub_(mean_p[:, 0]), value=half).add_(apart, alpha=half)
    q.addcmul_(q, gaps.add_((mean_p - mean_q)[:, 0]), value=-half).sub_(apart, alpha=half)
    return half * (mean_p.float() - mean_q.float()).sum()
