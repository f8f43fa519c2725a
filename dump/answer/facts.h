// The language in which the tables of causes and advice are written.
#ifndef BFC_DUMP_ANSWER_FACTS_H_
#define BFC_DUMP_ANSWER_FACTS_H_

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace bfc {

// Of the rows of one topic, the first whose `when` holds and whose text can be
// filled in gives the words. An empty text says that there are none.
struct Phrase {
  std::string_view topic;
  std::string_view when;
  std::string_view text;
};

// What is known of one failure or history, by name. A fact holds if it is set
// to true, or to a text that is not empty.
class Facts {
 public:
  void Set(std::string_view name, bool holds) {
    Quote(name, holds ? "true" : "");
  }
  void Quote(std::string_view name, std::string text);

  // Every word of `when` must hold, as in "pytorch vllm|comfyui !loading".
  bool Hold(std::string_view when) const;

  // In `text`, <name> is a fact's text or a topic's, <words ?> only requires
  // those words, and {a|b} is the first that can be filled in. Empty if
  // something that it needs is missing. A fact's own text is never expanded.
  std::string Fill(std::string_view text,
                   std::span<const Phrase> phrases = {}) const;

  // The names in a row that are neither a fact nor a topic, which are typos.
  std::string Undefined(const Phrase& row,
                        std::span<const Phrase> phrases) const;

 private:
  std::string_view TextOf(std::string_view name) const;
  std::string Topic(std::string_view name,
                    std::span<const Phrase> phrases) const;
  // Consumes `text` up to a "|" or "}" that is not its own.
  std::optional<std::string> Expand(std::string_view& text,
                                    std::span<const Phrase> phrases) const;

  std::map<std::string, std::string, std::less<>> texts_;
};

}  // namespace bfc

#endif  // BFC_DUMP_ANSWER_FACTS_H_
