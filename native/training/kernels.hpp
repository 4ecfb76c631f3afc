// Training on a CPU, where Number is Bfloat16 or float. tolka/models/kernels.py checks every shape
// before it calls these.
//
// The threads are those of PyTorch's own OpenMP. They take work as they come free, since cores are
// seldom equally fast. No sum depends on which thread makes it.
#pragma once

#include <cstdint>

namespace tolka::training {

using Bfloat16 = std::uint16_t;

// One of the two steps is 1. Of a matrix that is written, it is the column's.
template <class Number>
struct MatrixOf {
    Number* data;
    long rows, columns, row_step, column_step;
    long matrix_step = 0;  // to the next one in a stack
};

// output = alpha · left · right + beta · addend, for each of `count` stacked matrices.
// Factors in float32 are rounded to 8 bits: an exact product would be no faster than PyTorch's.
template <class Matrix>
void multiply(Matrix left, Matrix right, Matrix addend, Matrix output, long count, float alpha,
              float beta);

// The softmax of each row, in place.
template <class Matrix>
void softmax(Matrix logits);

// Sentences lie end to end. A token is a row, with its heads side by side.
template <class Number>
struct AttentionOf {
    MatrixOf<Number> queries, keys, values;
    MatrixOf<Number> bias;  // of the scores: a stack, by sentence and head. Its data may be null
    const std::int64_t *query_starts, *key_starts;  // of each sentence, and of the end
    long sentences, heads;
    float scale;
    bool causal;
};

template <class Attention, class Matrix>
void attend(const Attention& attention, Matrix mixed);
template <class Attention, class Matrix>
void attend_backward(const Attention& attention, Matrix d_mixed, Matrix d_queries, Matrix d_keys,
                     Matrix d_values, Matrix d_bias);

}  // namespace tolka::training
