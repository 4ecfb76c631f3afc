// The sub-layers of the Transformer, applied to a batch of rows. A row is one token of one sentence.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "buffer.hpp"
#include "cache.hpp"
#include "parts.hpp"
#include "weights.hpp"

namespace tolka {

using Slots = std::span<const Slot>;

struct Row {
    int token, position;
    Slots visible;  // in self-attention; its own slot is at its position
    Slots source;
    std::span<const std::pair<int, int>> watched_heads = {};
    float* watched = nullptr;  // receives their attention: (watched heads, source)
};

// Holds the residual stream of the rows, and moves it through one sub-layer at a time.
class Layers {
public:
    Layers(const Shape& shape, const Kernels& kernels, Threads& threads);

    void embed(const Stack& stack, std::span<const Row> rows);
    // Each row's keys and values go into its own slot, as those of layer `cached_as`.
    void self_attention(const Attention& attention, const float* distance_bias, int cached_as);
    void cross_attention(const Attention& attention, int layer);
    void feed_forward(const FeedForward& feed_forward);

    // The stack's output, (rows, stride).
    const float* finish(const Stack& stack);
    // Writes the product of the stack's output with `memory` to each row's own slot.
    void finish_into_slots(const Stack& stack, const Matrix& memory);

private:
    template <class Task>
    void for_each_row(const Task& task);
    template <class Run>
    void attend(const Attention& attention, int layer, Slots Row::*seen, const Run& run);
    void prepare_input(const std::optional<Norm>& norm);
    void project(const Matrix& matrix, int query_columns, int layer);
    void add(const Matrix& matrix, Quantised input);

    int count() const { return int(rows_.size()); }
    float* residual(std::ptrdiff_t row) const { return residual_.data() + row * shape_.stride(); }
    Quantised input() const { return {input_.data(), count()}; }

    const Shape& shape_;
    const Kernels& kernels_;
    Threads& threads_;

    std::span<const Row> rows_;
    std::vector<Slot> own_slots_;
    Buffer<float> residual_, queries_, mixed_;
    Buffer<Block> input_, hidden_;
    std::vector<Buffer<float>> scratch_;  // per thread
};

}  // namespace tolka
