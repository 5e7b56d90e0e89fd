"""One step of data-parallel collapsed Gibbs sampling, in Triton.

Texts are split into chunks, and a sweep into steps, each of which resamples a range of tokens of every chunk.
`resample` reads the shared counts, and `commit` then updates them with integer additions, so the order of programs does
not affect the result. A program handles one chunk of one chain. It sees its own changes to its text's counts at once,
and those to its author's if there is only one. It sees all other changes after the step.

A slot here packs the topic into the low bits, and the author's position in the text into the high bits.
"""

import triton
import triton.language as tl

TOPIC_BITS = tl.constexpr(16)
TOPIC_MASK = tl.constexpr(0xFFFF)
# The columns of `jobs`. The first five are the text's offsets into the concatenated arrays.
(
    TOKEN_OFFSET,
    SLOT_OFFSET,
    AUTHOR_OFFSET,
    WORD_ROWS,
    BETA_ROWS,
    LENGTH,
    AUTHOR_COUNT,
    CHAIN,
    TEXT,
    DOCUMENT_ROW,
    CHUNK_START,
    CHUNK_LENGTH,
    FIELD_COUNT,
) = map(tl.constexpr, range(13))


@triton.jit
def _get_token_range(job: tl.tensor, step: tl.tensor, STEPS: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """Return one step's positions in the text. A shift per text spreads short texts over all the steps."""
    length = tl.load(job + CHUNK_LENGTH)
    start = tl.load(job + CHUNK_START) * STEPS + tl.load(job + TEXT) % STEPS
    return ((start + length * step) // STEPS).to(tl.int32), ((start + length * (step + 1)) // STEPS).to(tl.int32)


@triton.jit
def _hash_to_uniform(token: tl.tensor, first_key: tl.tensor, second_key: tl.tensor) -> tl.tensor:
    """Hash a token index to a number strictly between 0 and 1, in far fewer instructions than Philox."""
    bits = tl.cast(token, tl.uint32) * 0x61C88647 + first_key
    bits = (bits ^ (bits >> 16)) * 0x21F0AAAD ^ second_key
    bits = (bits ^ (bits >> 15)) * 0x735A2D97
    return ((bits ^ (bits >> 15)) >> 8 | 1).to(tl.float32) * 5.9604644775390625e-08


@triton.jit
def _compute_theta(
    counts: tl.tensor, excluded: tl.tensor, alpha: tl.tensor, size: tl.tensor, alpha_total: tl.tensor
) -> tl.tensor:
    return ((counts - excluded).to(tl.float32) + alpha) * (1.0 / (size.to(tl.float32) + alpha_total))


@triton.jit(do_not_specialize=["sweep", "step"])
def resample(
    jobs: tl.tensor,
    words: tl.tensor,
    all_authors: tl.tensor,
    slots: tl.tensor,
    new_slots: tl.tensor,
    word_counts: tl.tensor,
    author_counts: tl.tensor,
    text_counts: tl.tensor,
    totals: tl.tensor,
    author_totals: tl.tensor,
    alphas: tl.tensor,
    betas: tl.tensor,
    beta_totals: tl.tensor,
    keys: tl.tensor,
    doc_delta: tl.float32,
    author_delta: tl.float32,
    sweep: tl.int32,
    step: tl.int32,
    STEPS: tl.constexpr,
    DOC_TOPICS: tl.constexpr,
    TOPICS: tl.constexpr,
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
    COAUTHORED: tl.constexpr,
) -> None:
    """Draw `new_slots` for one step's tokens of one chunk."""
    job = jobs + tl.program_id(0).to(tl.int64) * FIELD_COUNT
    first, last = _get_token_range(job, step, STEPS)
    if first < last:
        topic_ids = tl.arange(0, BLOCK)
        in_table, is_doc = topic_ids < WIDTH, topic_ids < DOC_TOPICS
        chain = tl.load(job + CHAIN)
        text_authors = all_authors + tl.load(job + AUTHOR_OFFSET)
        author_count = tl.load(job + AUTHOR_COUNT).to(tl.int32)
        words, betas = words + tl.load(job + TOKEN_OFFSET), betas + 2 * tl.load(job + BETA_ROWS)
        slots, new_slots = slots + tl.load(job + SLOT_OFFSET), new_slots + tl.load(job + SLOT_OFFSET)
        word_counts += tl.load(job + WORD_ROWS) * WIDTH
        text_counts += tl.load(job + DOCUMENT_ROW) * DOC_TOPICS
        seed = tl.load(keys + chain) ^ sweep
        text = tl.load(job + TEXT).to(tl.int32)
        topic_key, topic_salt, author_key, author_salt = tl.randint4x(seed, text)

        alpha = tl.load(alphas + chain * WIDTH + topic_ids, in_table, 0.0)
        doc_alpha = tl.sum(tl.where(is_doc, alpha, 0.0))
        author_alpha = tl.sum(tl.where(is_doc, 0.0, alpha))
        total = tl.load(totals + chain * WIDTH + topic_ids, in_table, 0)
        beta_total = tl.load(beta_totals + chain * WIDTH + topic_ids, in_table, 1.0)
        inverse = 1.0 / (total + beta_total)
        inverse_less_one = 1.0 / (tl.maximum(total - 1, 0) + beta_total)
        local_counts = tl.load(text_counts + topic_ids, is_doc, 0).to(tl.float32)
        doc_token_count = tl.sum(local_counts)
        other_token_count = (tl.load(job + LENGTH) - 1).to(tl.float32)
        external_count = 0.0
        mixture = tl.zeros_like(alpha)
        if COAUTHORED:
            for position in range(author_count):
                row = tl.load(text_authors + position).to(tl.int64)
                counts = tl.load(author_counts + row * WIDTH + topic_ids, in_table, 0)
                mixture += _compute_theta(counts, 0, alpha, tl.load(author_totals + row), author_alpha)
        elif TOPICS > DOC_TOPICS:
            row = tl.load(text_authors).to(tl.int64)
            local_counts += tl.load(author_counts + row * WIDTH + topic_ids, in_table, 0).to(tl.float32)
            external_count = (tl.load(author_totals + row) - (other_token_count + 1 - doc_token_count).to(tl.int32)).to(
                tl.float32
            )

        for token in range(first, last):
            word = tl.load(words + token).to(tl.int64)
            old = tl.load(slots + token)
            old_topic, old_position = old & TOPIC_MASK, old >> TOPIC_BITS
            is_old_topic = topic_ids == old_topic
            was_author_topic = (old_topic >= DOC_TOPICS).to(tl.int32)
            doc_token_count -= 1 - was_author_topic
            local_counts = tl.where(is_old_topic, local_counts - 1, local_counts)
            weights, scale = local_counts + alpha, 1.0
            if COAUTHORED:
                row = tl.load(text_authors + old_position).to(tl.int64)
                counts = tl.load(author_counts + row * WIDTH + topic_ids, in_table, 0)
                size = tl.load(author_totals + row)
                author_weights = tl.maximum(mixture - _compute_theta(counts, 0, alpha, size, author_alpha), 0.0)
                author_weights += _compute_theta(
                    counts, is_old_topic.to(tl.int32), alpha, size - was_author_topic, author_alpha
                )
                weights = tl.where(is_doc, weights, author_weights)
            if DOC_TOPICS > 0 and TOPICS > DOC_TOPICS:
                normalizer = (
                    author_count
                    if COAUTHORED
                    else author_alpha + (external_count + (other_token_count - doc_token_count))
                )
                scale = (
                    (author_delta + (other_token_count - doc_token_count))
                    * (doc_alpha + doc_token_count)
                    / ((doc_delta + doc_token_count) * normalizer)
                )
            word_weights = tl.load(word_counts + word * WIDTH + topic_ids, in_table, 0.0)
            word_weights = tl.where(is_old_topic, word_weights - 1, word_weights) + tl.where(
                is_doc, tl.load(betas + 2 * word), tl.load(betas + 2 * word + 1)
            )
            weights *= word_weights * tl.where(is_old_topic, inverse_less_one, inverse)
            weights = tl.where(is_doc, weights, weights * scale)
            target = _hash_to_uniform(token, topic_key, topic_salt) * tl.sum(weights)
            new = tl.minimum(tl.sum((tl.cumsum(weights, 0) < target).to(tl.int32)), TOPICS - 1)
            local_counts = tl.where(topic_ids == new, local_counts + 1, local_counts)
            doc_token_count += (new < DOC_TOPICS).to(tl.float32)
            if COAUTHORED:  # noqa: SIM102 (the outer test is resolved at compile time)
                if new >= DOC_TOPICS:
                    prior = tl.load(alphas + chain * WIDTH + new)
                    uniform = _hash_to_uniform(token, author_key, author_salt)
                    new += (TOPIC_MASK + 1) * _sample_author(
                        text_authors, author_count, author_counts + new, author_totals, prior, author_alpha,
                        tl.where(was_author_topic > 0, old_position, -1), old_topic == new, uniform, WIDTH,
                    )  # fmt: skip
            tl.store(new_slots + token, new)


@triton.jit
def _sample_author(
    text_authors: tl.tensor,
    author_count: tl.tensor,
    topic_counts: tl.tensor,
    author_totals: tl.tensor,
    alpha: tl.tensor,
    alpha_total: tl.tensor,
    old_position: tl.tensor,
    same_topic: tl.tensor,
    uniform: tl.tensor,
    WIDTH: tl.constexpr,
) -> tl.tensor:
    """Draw an author's position, given the topic. The first pass sums the weights, and the second selects."""
    target, selected = 0.0, 0
    for _ in tl.static_range(2):
        cumulative, selected = 0.0, 0
        for position in range(author_count):
            row = tl.load(text_authors + position).to(tl.int64)
            is_old_author = old_position == position
            count = tl.load(topic_counts + row * WIDTH)
            size = tl.load(author_totals + row) - is_old_author.to(tl.int32)
            cumulative += _compute_theta(count, (is_old_author & same_topic).to(tl.int32), alpha, size, alpha_total)
            selected += (cumulative < target).to(tl.int32)
        target = uniform * cumulative
    return tl.minimum(selected, author_count - 1)


@triton.jit(do_not_specialize=["step"])
def commit(
    jobs: tl.tensor,
    words: tl.tensor,
    all_authors: tl.tensor,
    slots: tl.tensor,
    new_slots: tl.tensor,
    word_counts: tl.tensor,
    author_counts: tl.tensor,
    text_counts: tl.tensor,
    stripes: tl.tensor,
    step: tl.int32,
    STEPS: tl.constexpr,
    DOC_TOPICS: tl.constexpr,
    WIDTH: tl.constexpr,
    STRIPES: tl.constexpr,
    TOKENS: tl.constexpr,
    IS_INITIAL: tl.constexpr,
) -> None:
    """Move one step's counts from `slots` to `new_slots` or, with `IS_INITIAL`, count `slots` into empty tables.

    Topic totals are striped, because atomic additions by all programs to one row would serialise.
    """
    job = jobs + tl.program_id(0).to(tl.int64) * FIELD_COUNT
    first, last = _get_token_range(job, step, STEPS)
    text_authors = all_authors + tl.load(job + AUTHOR_OFFSET)
    stripe = tl.load(job + CHAIN) * STRIPES + tl.program_id(0) % STRIPES
    text_counts += tl.load(job + DOCUMENT_ROW) * DOC_TOPICS
    for start in range(first, last, TOKENS):
        token = start + tl.arange(0, TOKENS)
        index = tl.load(job + SLOT_OFFSET) + token
        mask = token < last
        old = tl.load(slots + index, mask, 0)
        new = old if IS_INITIAL else tl.load(new_slots + index, mask, 0)
        if not IS_INITIAL:
            mask &= old != new
        row = (
            word_counts
            + (tl.load(job + WORD_ROWS) + tl.load(words + tl.load(job + TOKEN_OFFSET) + token, mask, 0)) * WIDTH
        )
        totals = stripes + stripe * WIDTH
        _add_counts(new, 1, mask, row, text_counts, author_counts, text_authors, totals, DOC_TOPICS, WIDTH)
        if not IS_INITIAL:
            _add_counts(old, -1, mask, row, text_counts, author_counts, text_authors, totals, DOC_TOPICS, WIDTH)
            tl.debug_barrier()
            tl.store(slots + index, new, mask)


@triton.jit
def _add_counts(
    slot: tl.tensor,
    INCREMENT: tl.constexpr,
    mask: tl.tensor,
    word_row: tl.tensor,
    text_row: tl.tensor,
    author_counts: tl.tensor,
    text_authors: tl.tensor,
    totals: tl.tensor,
    DOC_TOPICS: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    """Add `INCREMENT` to the counts of the words, owners and topics of the tokens in `mask`."""
    topic = slot & TOPIC_MASK
    is_author_topic = mask & (topic >= DOC_TOPICS)
    author_row = author_counts + tl.load(text_authors + (slot >> TOPIC_BITS), is_author_topic, 0).to(tl.int64) * WIDTH
    tl.atomic_add(word_row + topic, 1.0 * INCREMENT, mask, sem="relaxed")
    tl.atomic_add(tl.where(is_author_topic, author_row, text_row) + topic, INCREMENT, mask, sem="relaxed")
    tl.atomic_add(totals + topic, INCREMENT, mask, sem="relaxed")
