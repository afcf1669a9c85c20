# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 14. Attention
#
# You will write the kernels at the heart of a language model: softmax, layer norm,
# attention, and a cache that saves most of the work. Then a real model, distilgpt2, will write on them. Given "The best
# way to learn programming is", it goes on:
#
# > to learn from the experience of the programmer.
#
# There are five steps, and you need only loops and `@njit`. Allow two hours. The model is a download of 350 MB at the
# very end, and no points depend on it.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import numpy as np
from numba import njit

import kernellab as kl

# A sentence for the pictures. Step 3 explains these arrays.
words = ["the", "cat", "saw", "the", "dog", "and", "the", "cat", "ran"]
place = np.eye(len(words))  # row t stands for "place t"
word = place[[words.index(each) for each in words]]  # equal words have equal rows
earlier = np.eye(len(words), k=-1)  # earlier @ a moves the rows of a down by one
toy_q = 20 * np.stack([earlier, word, word])
toy_k = np.stack([place, word, earlier @ word])
toy_titles = ["the word before", "the same word", "what followed this word"]

# %% [markdown]
# A language model cuts text into **tokens**, which are words or pieces of words, and keeps a vector of numbers for each.
# Its one job is to guess the next token. For that, a token must gather facts from the tokens before it, and
# **attention** decides from which. An **attention map** shows the decision. Read these three row by row: in the last,
# the second "cat" attends to "saw", which is a fair guess at what comes next. For now they come from **golden**, the NumPy
# reference that your kernels are checked against.

# %% tags=["demo"]
kl.plots.attention_maps(words, toy_q, toy_k, toy_titles)

# %% [markdown]
# A model that is built around attention is called a **transformer**. Here is ours. It repeats one **block** of layers six
# times, each with its own learnt numbers. You write the layers in green. The **linear** layers, which are large matrix
# products, are left to NumPy. So is **GELU**, which keeps positive numbers much as they are and brings the others near 0.
# Steps 3 and 4 explain the picture's queries, keys, values and heads.

# %% tags=["demo"]
kl.plots.diagrams.transformer()

# %% [markdown]
# ## Step 1: a softmax that can't overflow (2 points)
#
# **Softmax** turns a row of scores into probabilities, which are positive and add up to 1. It takes `exp` of each score,
# and divides by their sum:
#
# $$\text{out}_i = \frac{e^{x_i}}{\sum_j e^{x_j}}$$
#
# Written just so, it breaks. In float32, which models use, `exp` is infinite from 89 up and 0 from −104 down:

# %% tags=["demo"]
with np.errstate(all="ignore"):
    for scores in ([1, 3, 0, 2], [1001, 1003, 1000, 1002], [-999, -997, -1000, -998]):
        powers = np.exp(np.array(scores, np.float32))
        print(scores, "->", powers / powers.sum())

# %% [markdown]
# All three rows should give the same answer. Subtracting a number $c$ from a whole row divides the top and the bottom of
# the fraction by $e^c$, which changes nothing. So subtract the row's largest score. Then no `exp` is above 1, and the
# sum is at least 1.

# %% tags=["demo"]
kl.plots.diagrams.stable_softmax()

# %% [markdown]
# **Your turn.** Write `softmax`, for each row on its own. Every kernel in this lesson returns new arrays with the dtype
# of its input, as `np.zeros(shape, dtype=x.dtype)` makes them.
# It uses loops of your own: `np.exp` and `np.sqrt` of one number are fine, but `np.sum`, `np.max` and `@`
# are not. A score may be `-np.inf`, whose `exp` is 0, but each row has a finite one.
#
# <details><summary>Hint: how many loops?</summary>
#
# You can't subtract the largest score before you have seen the whole row, or divide by the sum before it is complete.
# How many times must you walk along the row?
# </details>
# <details><summary>Hint: where does the largest start?</summary>
#
# Try your rule on a row whose scores are all near −1000.
# </details>


# %% nbgrader={"grade": false, "grade_id": "softmax", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def softmax(x):
    """x: (rows, cols) of scores. Returns (rows, cols), in which each row adds up to 1."""
    ### BEGIN SOLUTION
    out = np.empty(x.shape, x.dtype)
    for row in range(x.shape[0]):
        largest = -np.inf
        for col in range(x.shape[1]):
            largest = max(largest, x[row, col])
        total = 0.0
        for col in range(x.shape[1]):
            out[row, col] = np.exp(x[row, col] - largest)
            total += out[row, col]
        for col in range(x.shape[1]):
            out[row, col] /= total
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(softmax, "softmax", loops=True)
report

# %% [markdown]
# ## Step 2: layer norm (2 points)
#
# Layer after layer adds to a token's vector, so its numbers grow. **Layer norm** brings each vector back to a standard
# size. It subtracts the vector's mean, and divides by the root of its **variance**, which is the mean of the squared
# distances from that mean. Then each column gets a `scale` and a `shift` that the model has learnt:
#
# $$\text{out}_i = \frac{x_i - \text{mean}}{\sqrt{\text{variance} + \text{epsilon}}} \cdot \text{scale}_i + \text{shift}_i$$
#
# `epsilon` is a small number, such as 0.00001. Without it, a vector of equal numbers would be divided by 0.

# %% tags=["demo"]
kl.plots.diagrams.layer_norm()

# %% [markdown]
# Check the first row: its mean is 4, and its variance is (9 + 1 + 1 + 9) / 4 = 5.
#
# **Your turn.** Write `layer_norm`. Each row is one token's vector, and has its own mean and variance.
#
# <details><summary>Hint</summary>
#
# As in softmax, each walk along the row needs the result of the walk before. Which of the numbers in the formula belong
# to a row, and which to a column?
# </details>


# %% nbgrader={"grade": false, "grade_id": "layer_norm", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def layer_norm(x, scale, shift, epsilon):
    """x: (rows, cols). scale, shift: (cols,). epsilon: a number. Returns (rows, cols)."""
    ### BEGIN SOLUTION
    rows, cols = x.shape
    out = np.empty(x.shape, x.dtype)
    for row in range(rows):
        total = 0.0
        for col in range(cols):
            total += x[row, col]
        mean = total / cols
        squares = 0.0
        for col in range(cols):
            squares += (x[row, col] - mean) * (x[row, col] - mean)
        spread = np.sqrt(squares / cols + epsilon)
        for col in range(cols):
            out[row, col] = (x[row, col] - mean) / spread * scale[col] + shift[col]
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(layer_norm, "layer_norm", loops=True)
report

# %% [markdown]
# ## Step 3: who attends to whom (3 points)
#
# A linear layer gives each token a **query**, which says what it is looking for, and a **key**, which says what it has to
# offer. Both are vectors of `size` numbers. Three moves turn them into **weights**, which say how much each token attends
# to each. Unlike a layer's weights, these aren't learnt, but worked out afresh for every text:
#
# 1. **Score.** Multiply the query of token `i` by the key of token `j`, element by element, and add the products. This is
#    their *dot product*, and it is large where the two are alike. Divide it by √`size`, or longer vectors would give
#    larger scores.
# 2. **Mask.** A model that guesses the next token mustn't see it. So wherever `j` comes after `i`, the score becomes −∞.
#    A token does see itself. Attention with this mask is called **causal**.
# 3. **Softmax** of each row.

# %% tags=["demo"]
kl.plots.diagrams.attention_weights()

# %% [markdown]
# **Your turn.** Write `attention_weights`. One `@njit` function can call another, so use your `softmax`. If you mend a
# kernel later, also run the cells of those that call it again, or they keep the old one.
#
# <details><summary>Hint: the shapes</summary>
#
# The result has a row for each query and a column for each key. Which axis of `q` and `k` is summed away?
# </details>
# <details><summary>Hint: why not mask with 0?</summary>
#
# Follow a score of 0 through the softmax. What weight does it get?
# </details>


# %% nbgrader={"grade": false, "grade_id": "attention_weights", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def attention_weights(q, k):
    """q, k: (tokens, size). Returns (tokens, tokens): element [i, j] is how much token i attends to token j."""
    ### BEGIN SOLUTION
    tokens, size = q.shape
    scores = np.empty((tokens, tokens), q.dtype)
    for query in range(tokens):
        for key in range(tokens):
            total = 0.0
            for col in range(size):
                total += q[query, col] * k[key, col]
            scores[query, key] = total / np.sqrt(size) if key <= query else -np.inf
    return softmax(scores)
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(attention_weights, "attention_weights", loops=True)
report

# %% [markdown]
# Now the maps from the top of the page are yours. Their queries and keys are set beside the imports, where each word and
# each place has a row with a single 1. In the third map, a token's query is its own word, and its key is the word
# *before* it. So "cat" finds the token that followed the earlier "cat". A query that matches nothing spreads its weight
# evenly. The 20 makes the queries long: try `toy_q / 10` and `toy_q * 0` here.

# %% tags=["demo"]
kl.plots.attention_maps(words, toy_q, toy_k, toy_titles, attention_weights=attention_weights)

# %% [markdown]
# ## Step 4: blend the values, in every head (3 points)
#
# Each token has a third vector, its **value**, which is what it hands to those who attend to it. A token's output is a
# blend: each value times the weight that the token gives it, all added up.
#
# One map can follow only one kind of clue. So a layer has several **heads**, each with its own queries, keys and values,
# and so its own map. The three maps above are three heads. Heads never mix inside attention.

# %% tags=["demo"]
kl.plots.diagrams.attention_blend()

# %% [markdown]
# **Your turn.** Write `causal_attention`. Its arrays have a new first axis, for the heads.
#
# <details><summary>Hint: what can you reuse?</summary>
#
# What shape has `q[head]`? Which of your kernels takes that?
# </details>
# <details><summary>Hint: which loops?</summary>
#
# Three indices choose an element of the output. One more is summed over: in the picture, it runs along the blue row and
# down the orange column.
# </details>


# %% nbgrader={"grade": false, "grade_id": "causal_attention", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def causal_attention(q, k, v):
    """q, k, v: (heads, tokens, size). Returns (heads, tokens, size)."""
    ### BEGIN SOLUTION
    heads, tokens, size = q.shape
    out = np.zeros(q.shape, q.dtype)
    for head in range(heads):
        weights = attention_weights(q[head], k[head])
        for query in range(tokens):
            for key in range(query + 1):
                for col in range(size):
                    out[head, query, col] += weights[query, key] * v[head, key, col]
    return out
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(causal_attention, "causal_attention", loops=True)
report

# %% [markdown]
# ## Step 5: a key-value cache (3 points)
#
# A model writes by guessing a token, adding it to the text, and running again. Done simply, the hundredth run works
# through the first 99 tokens afresh, and gets just what it got before. All that the new token needs from them is their
# keys and values. So keep those, in a **key-value cache**, and send only the new token through the model.
#
# The new token's key and value go at the end of the cache. Then its one query attends to the whole cache. Compare the
# result with the last rows in the pictures of steps 3 and 4.

# %% tags=["demo"]
kl.plots.diagrams.key_value_cache()

# %% [markdown]
# **Your turn.** Write `cached_attention`. It returns three arrays: the new token's output, and the longer `keys` and
# `values`. Leave the old cache as it is. It holds `past` tokens, which may be 0. (Large systems set room aside and write
# in place, which saves the copy.)
#
# <details><summary>Hint: how does the cache grow?</summary>
#
# Make two new arrays with room for one more token, and fill them before you do anything else. Where does the new token go?
# </details>
# <details><summary>Hint: what about the mask?</summary>
#
# Is any token in the cache later than the new one? Each head now has a single row of scores, and your `softmax` takes
# any number of rows.
# </details>


# %% nbgrader={"grade": false, "grade_id": "cached_attention", "locked": false, "schema_version": 3, "solution": true, "task": false}
@njit
def cached_attention(q, k, v, keys, values):
    """Attention for one new token.

    q, k, v: (heads, size), the new token's
    keys, values: (heads, past, size), the cache
    Returns out (heads, size), and the new keys and values, each (heads, past + 1, size).
    """
    ### BEGIN SOLUTION
    heads, past, size = keys.shape
    all_keys = np.empty((heads, past + 1, size), q.dtype)
    all_values = np.empty((heads, past + 1, size), q.dtype)
    scores = np.empty((heads, past + 1), q.dtype)
    for head in range(heads):
        for token in range(past + 1):
            total = 0.0
            for col in range(size):
                all_keys[head, token, col] = keys[head, token, col] if token < past else k[head, col]
                all_values[head, token, col] = values[head, token, col] if token < past else v[head, col]
                total += q[head, col] * all_keys[head, token, col]
            scores[head, token] = total / np.sqrt(size)
    weights = softmax(scores)
    out = np.zeros((heads, size), q.dtype)
    for head in range(heads):
        for token in range(past + 1):
            for col in range(size):
                out[head, col] += weights[head, token] * all_values[head, token, col]
    return out, all_keys, all_values
    ### END SOLUTION


# %% tags=["demo"]
report = kl.check(cached_attention, "cached_attention", loops=True)
report

# %% [markdown]
# That is enough for a tiny writer, with one head and nothing learnt. It is the third map again: the query is the word,
# the key is the word before, and the value is the word. So the output says what has most often followed this word.
# Give it a pattern of your own, whose last word has come before.

# %% tags=["demo"]
from kernellab import runner

text = ["one", "two", "three", "four", "one"]
known = sorted(set(text))
vector = dict(zip(known, np.eye(len(known), dtype=np.float32)[:, None], strict=True))  # each is (1 head, size)
keys = values = np.zeros((1, 0, len(known)), np.float32)
before = np.zeros((1, len(known)), np.float32)
step = runner.pack(cached_attention)  # It runs in another process, so a bad index can't crash this notebook.
try:
    for at in range(len(text) + 7):
        now = vector[text[at]]
        out, keys, values = step(20 * now, before, now, keys, values)
        before = now
        if at == len(text) - 1:
            text.append(known[out.argmax()])
    print(*text)
except runner.KernelError as error:
    print("No text yet.", error)

# %% [markdown]
# ## distilgpt2 writes on your kernels
#
# distilgpt2 is a small relative of GPT-2, with 82 million parameters, and it learnt from web pages. What it writes may
# be false or rude. Once your kernels are written, the next cell downloads it from the Hugging Face hub, and keeps it for
# next time. It takes about 1 GB of memory. If your instructor gave you a folder with the model, put that
# folder's path in place of the name. With no network, the cells say so, and you can go on to the question.
#
# Your kernels run every layer norm, all of the attention and the softmax, and each call is compared with golden's.
# First, one guess:

# %% tags=["demo"]
gpt = kl.pretrained.GPT2("distilbert/distilgpt2")
prompt = "The best way to learn programming is"
mine = {"softmax": softmax, "layer_norm": layer_norm, "causal_attention": causal_attention}
kl.plots.next_tokens(gpt, prompt, **mine)

# %% [markdown]
# Take the likeliest token, add it to the text, and repeat. Here that is done with no cache, and then with yours. The text
# must be the same. Compare how many tokens went through the blocks.

# %% tags=["demo"]
kl.plots.writing(gpt, prompt, 9, **mine)

# %% tags=["demo"]
kl.plots.writing(gpt, prompt, 9, **mine, cached_attention=cached_attention)

# %% [markdown]
# Always taking the likeliest token soon goes round in circles. So models draw the token at random, by the probabilities
# from softmax. The scores are first divided by a **temperature**: a low one makes the likely tokens likelier still. Try
# other prompts and seeds, and temperatures of 0.2 and 2.

# %% tags=["demo"]
story = "The little robot opened the door and"
kl.plots.writing(gpt, story, 16, **mine, cached_attention=cached_attention, temperature=0.7, seed=1)

# %% [markdown]
# Last, look inside. These maps were learnt, and nobody set their queries and keys. Yet two of these heads do what our
# third map did, and attend to what followed this word before: which? Then try `block=0` and `block=2`, with
# `heads=range(12)`, and look for heads like our other two maps. Many heads rest on the first token when they find
# nothing, because the weights must add up to 1.

# %% tags=["demo"]
inside = {"layer_norm": layer_norm, "attention_weights": attention_weights, "causal_attention": causal_attention}
kl.plots.model_attention(gpt, "The red cat saw a dog. The red cat saw a", block=3, heads=range(6, 12), **inside)

# %% [markdown]
# ## A question in words (2 points)
#
# 1. A classmate takes the mask out of a model with six blocks, so that every token attends to every token. Their text now
#    differs with and without the cache. Why was the cache exact with the mask, and why isn't it now?
# 2. distilgpt2 has 6 blocks of 12 heads, with a `size` of 64, in float32. How many bytes does its cache hold for 1,000
#    tokens? Show your working, and say why the queries needn't be kept. Write a product as `2 x 3 x 4`, since Markdown
#    turns `*` into italics.

# %% [markdown] nbgrader={"grade": true, "grade_id": "written", "locked": false, "points": 2, "schema_version": 3, "solution": true, "task": false}
# ### BEGIN SOLUTION
# 1. (1 point) With the mask, a token's vector in every block depends only on it and the tokens before it, so its keys and
#    values never change as the text grows (half). Without the mask, a new token changes the earlier tokens' outputs in the
#    first block, and so their keys and values in the later blocks: the cached ones are out of date (half).
# 2. (1 point) 2 × 6 × 12 × 1,000 × 64 × 4 = 36,864,000 bytes, about 37 MB (half). A query is used only for its own
#    token's output, which is never needed again (half).
# ### END SOLUTION

# %% [markdown]
# ## Your points
#
# The next cells show what your kernels earn. After you hand in, they are run again on other numbers, in the same groups of
# cases. Before you do, choose **Kernel → Restart Kernel and Run All Cells**, and save.
#
# To see all your points at once, with the reasons, save and run `kernellab points 14_attention.ipynb` in a
# terminal, in this notebook's folder. It does the job of the **Validate** button, which stalls JupyterLab for minutes.

# %% nbgrader={"grade": true, "grade_id": "test_softmax", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(softmax, "softmax", loops=True)
kl.score(question, points=2)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=2)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_layer_norm", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(layer_norm, "layer_norm", loops=True)
kl.score(question, points=2)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=2)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_attention_weights", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(attention_weights, "attention_weights", loops=True)
kl.score(question, points=3)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=3)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_causal_attention", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(causal_attention, "causal_attention", loops=True)
kl.score(question, points=3)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=3)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "test_cached_attention", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
question = kl.questions.Kernel(cached_attention, "cached_attention", loops=True)
kl.score(question, points=3)
### BEGIN HIDDEN TESTS
from kernellab_grader import hidden

hidden.score(question, points=3)
### END HIDDEN TESTS

# %% nbgrader={"grade": true, "grade_id": "figure_attention_maps", "locked": true, "points": 0, "schema_version": 3, "solution": false, "task": false}
# Your feedback will show attention maps from your kernel here.
### BEGIN HIDDEN TESTS
kl.plots.attention_maps(words, toy_q, toy_k, toy_titles, attention_weights=attention_weights)
### END HIDDEN TESTS
