#include "dump/answer/cause.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "dump/answer/facts.h"

namespace bfc {
namespace {

struct Row {
  std::string_view cause;  // The word by which advice names it.
  std::string_view when;
  std::string_view label;
  std::string_view title;
  std::string_view sentence = "<by_verdict>";
};

// The first that holds wins.
constexpr Row kCauses[] = {
    // Of a history, whatever allocator serves it.
    {"leak", "peak_words leaking", "leak", "The history: memory leaks",
     "<leak_words> <peak_words>"},
    {"peak", "peak_words", "history", "The history",
     "<peak_words>{ <kind_words>|}{<rising ?> Some memory rises step after "
     "step, which may be a leak.|}"},

    {"none", "verdict=none", "no failure", "No failed request",
     "{<meaning>|<verdict_words>}"},
    {"out_of_step", "object_collective verdict=request_exceeds_limit",
     "out of step", "Out of memory: the ranks are out of step",
     "The ranks are most likely out of step. They first exchange the size of a "
     "Python object, and <the_request> is what a rank reads when another is in "
     "a different collective. Otherwise the object is really that large."},
    {"tiny_pool",
     "tiny_limit named_for_gpu tensorflow|jax !replayed "
     "must_shrink|verdict=exhausted|verdict=request_exceeds_limit",
     "tiny pool", "Out of memory: the pool is tiny",
     "The pool could take only <tiny_limit>, and hardly any card is that "
     "small: another process held the card when this one started, or the "
     "program set a cap."},
    {"absurd", "verdict=request_exceeds_limit absurd_size", "absurd size",
     "Out of memory: the size is absurd", "<verdict_words>{ <meaning>|}"},
    {"intel_limit", "intel over_4_gib", "too large",
     "Out of memory: one request is too large",
     "One buffer is too large: <the_request> is over the 4 GiB that most of "
     "Intel's cards allow for one allocation. The card was not full."},
    {"had_room", "room_was_left", "device had room",
     "Out of memory, though the device had room",
     "The device was not full: it had <device_free> free, yet <the_request> "
     "was refused. <why_refused>{ <meaning>|}"},
    {"capped", "at_cap", "capped", "Out of memory: the job's own cap",
     "The job's own cap stopped it: it may take <cap>, which has no room for "
     "<the_request>, while the device had <device_free> free.{ <meaning>|}"},
    {"own_outside", "held_outside own_is_more", "held outside",
     "Out of memory: held outside the pool",
     "This process holds the memory outside its pool of tensors: <own_share> "
     "went to <own_uses>.{ <what_was_left>|}"},
    {"others", "held_outside", "held outside",
     "Out of memory: something else holds it",
     "<others_hold_it>{ <what_was_left>|}"},
    {"leak", "leaking", "leak", "Out of memory: a leak", "<leak_words>"},
    {"graph_pools", "idle_in_graphs", "graph pools",
     "Out of memory: CUDA graphs keep it",
     "CUDA graphs keep the memory: <graphs_share> lies idle in graph pools, "
     "which nothing else may use while the graphs live. That would hold "
     "<the_request>.{ <meaning>|}"},
    {"other_stream", "idle_on_stream", "other stream",
     "Out of memory: another stream keeps it",
     "Another stream keeps the memory: it has an idle piece of <stream_hole>, "
     "which would hold <the_request>, but a stream's memory serves only that "
     "stream."},
    {"one_tensor", "verdict=request_exceeds_limit", "too large",
     "Out of memory: one request is too large"},
    {"full", "over_device windows", "full",
     "Out of memory: the job has to shrink",
     "The job has to shrink: it holds <over_device> more than the card's "
     "<device>. Windows had moved the excess to RAM, until that ran out too, "
     "so no allocator setting helps."},
    {"full", "over_device !apple", "full",
     "Out of memory: the job has to shrink",
     "The card is full: {only <device_free> of its <device> was free|it has no "
     "room} for <the_request>. PyTorch counts more than the card has, since "
     "part of its pool is not on it."},
    {"cannot_fit", "oversized_model", "cannot fit",
     "Out of memory: the model cannot fit",
     "The model cannot fit, at any batch size and with any setting: its "
     "weights{<trains ?>, gradients and optimizer state|} alone take at least "
     "<oversized_model>, and the pool could get <obtainable>."},
    {"cache", "kv_cache died", "cache", "Out of memory: cached keys and values",
     "The cache of keys and values fills the memory: it holds <kv_cache>"
     "{ beside <weights_size> of weights|}, and more tokens need more. No room "
     "was left for <the_request>."},
    {"tight", "cured must_shrink|verdict=exhausted", "tight",
     "Out of memory: a better placement gets past it",
     "The memory is nearly full, but better placement makes room: "
     "<the_request> failed{ with <idle> idle in the pool|}, and passes in a "
     "replay {<setting_cures ?>with `<setting>`|on bfc's allocator}."},
    {"full", "must_shrink|verdict=exhausted", "full",
     "Out of memory: the job has to shrink"},
    {"full", "only_crumbs verdict=fragmentation", "full",
     "Out of memory: the job has to shrink",
     "The job has to shrink: the device is as good as full, with only <idle> "
     "idle in the pool and <device_free> free, and no room for <the_request>."},
    {"not_yet_safe", "verdict=fits", "fits", "The request fits"},
    {"would_grow", "verdict=fragmentation could_grow", "would grow",
     "The pool would have to grow"},
    {"fragmented", "verdict=fragmentation", "fragmentation",
     "Out of memory: fragmentation"},
    {"refused", "verdict=growth_refused", "growth refused",
     "Out of memory: growth refused"},
    {"padding", "verdict=padding", "padding", "Out of memory: padding"},
    {"unknown", "host", "host memory", "Out of host memory"},
    {"unknown", "", "unknown", "Out of memory: too few figures"},
};

constexpr Phrase kPhrases[] = {
    {"headline", "",
     "{The device was as good as full: the <barely_free> that it reported free "
     "is barely enough for this request, and a driver keeps some back. |}"
     "<opening>{<!chunks !others !capped !had_room !tiny_pool !absurd "
     "!out_of_step !cannot_fit ?> <part_words>|}"
     "{<fragmented|padding tried !cured ?> Yet no setting is likely "
     "to cure it: the job needs more room.|}{ <besides>|}{ <besides_own>|}"
     "{<!has_cause !none !peak !leak !one_tensor !absurd !cache ?> "
     "<kind_words>|}"},

    // The frames may settle what a message without figures leaves open.
    {"meaning", "pinning",
     "Pinned (page-locked) host memory ran out, not the GPU's: the call that "
     "failed is `pin_memory`."},
    {"meaning", "no_figures waking",
     "The engine could not map its memory back on waking from sleep, as the "
     "trainer still holds it."},
    {"meaning", "no_figures starting",
     "The GPU had no room even for this process to start on it, so something "
     "else most likely holds it. The message has no figures."},
    {"meaning", "no_figures under_way !unsure !which_memory !blas !mapping",
     "The GPU's memory ran out. The message has no figures, but work was under "
     "way, so most likely the job itself filled it."},

    {"by_verdict", "", "<meaning>{ <largest_buffer>|}"},
    {"by_verdict", "unknown small_function",
     "The memory was taken before this function ran: it needs only <function>, "
     "yet <the_request> failed. The log does not show by what."},
    {"by_verdict", "unknown",
     "One compiled function needs <function> by itself, and <the_request> "
     "failed.{ <largest_buffer>|}"},
    {"by_verdict", "unknown pictured_full !host",
     "The pool is full, as the allocator's row of stars shows, and has no room "
     "for <the_request>."},
    {"by_verdict", "full part_words !chunks",
     "The device is full: tensors hold <in_use> of the <obtainable> that the "
     "pool could get, with no room for <the_request>."},
    {"by_verdict", "unknown unified_memory",
     "The driver refused unified memory, which spills from the GPU to RAM: "
     "most likely the RAM ran out, or the system lacks it, as WSL does."},
    {"by_verdict", "unknown over_16_gib !host !in_use",
     "Most likely one tensor is too large: the request alone was for "
     "<request>. The text has too few figures to be sure."},
    {"by_verdict", "unknown !host !needs_under_half !room_is_stated !cap",
     "Most likely the job's own tensors fill the device. <verdict_words>"
     "{ <largest_buffer>|}"},
    {"by_verdict", "pinned",
     "Pinned host memory ran out, not the GPU's. {<unknown backing_refused ?>"
     "The system refused <the_request>.|<verdict_words>}"},
    {"by_verdict", "host unknown backing_refused",
     "The machine's RAM ran out, not a GPU's memory: the system refused "
     "<the_request>."},
    {"by_verdict", "unknown host !pinned",
     "The machine's RAM ran out, not a GPU's memory: there was no room for "
     "<the_request>."},
    {"by_verdict", "",
     "<verdict_words>{ <largest_buffer>|}{<host ?> This pool is the machine's "
     "RAM, not a GPU's.|}"},

    {"the_request", "", "the request{ for <request>|}"},
    {"largest_buffer", "!small_function",
     "The function's largest buffer takes <buffer_size>, at <buffer_line>."},
    {"why_refused", "limit_inferred",
     "Most likely the job set a cap on itself, which a snapshot does not "
     "record."},
    {"why_refused", "windows",
     "On Windows and WSL, memory on the card also needs as much RAM or page "
     "file, which is what usually runs out."},
    {"why_refused", "", "The figures do not tell why."},
    {"others_hold_it", "",
     "{<one_process ?>Another process holds|Other processes hold} the memory: "
     "<who_holds> <others_share>."},
    {"others_hold_it", "may_be_desktop",
     "The job has only part of a small card: <others_share> is taken outside "
     "its pool. A desktop and the driver can take that much, or another "
     "process."},
    {"others_hold_it", "",
     "Something else holds the memory: <others_share> is taken "
     "{<own_is_known ?>by processes that the message does not list, as happens "
     "in a container|outside this job's pool, by another process or by another "
     "framework in this one}."},
    {"what_was_left", "", "<meaning>"},
    {"what_was_left", "!barely_free",
     "{<nothing_free ?>Nothing|Only <device_free>} was free for "
     "<the_request>."},
    {"own_uses", "apple", "Metal's compiled graphs and their scratch buffers"},
    {"own_uses", "",
     "its context, communication buffers, graphs and other libraries"},
    {"besides", "others_hold_much !others !meaning !absurd !capped !had_room",
     "Besides, {<who_holds> <others_share>|<others_share> is taken outside the "
     "pool}."},
    {"besides_own", "!own_outside !absurd !capped !had_room",
     "This process itself holds <own_share> outside the pool, for "
     "<own_uses>."},
    {"leak_words", "",
     "Memory is leaking: <leaked> has built up step after step{, {<leak_part> "
     "of it |}in <leak_tensors> from <leak_source>|}."},
    {"kind_words", "",
     "The tensors are <kinds>{; <top_line> holds the most, <top_line_size>|}."},
};

}  // namespace

Diagnosis Diagnose(Facts& facts) {
  const Row& found = *std::ranges::find_if(
      kCauses, [&facts](const Row& row) { return facts.Hold(row.when); });
  for (const Row& row : kCauses) facts.Set(row.cause, row.cause == found.cause);
  facts.Quote("opening", facts.Fill(found.sentence, kPhrases));
  return {found.label, found.title, facts.Fill("<headline>", kPhrases)};
}

std::string UndefinedInCauses(const Facts& facts) {
  std::string names;
  for (const Row& row : kCauses) {
    names += facts.Undefined({"", row.when, row.sentence}, kPhrases);
  }
  for (const Phrase& row : kPhrases) names += facts.Undefined(row, kPhrases);
  return names;
}

}  // namespace bfc
