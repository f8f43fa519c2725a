#ifndef BFC_CLI_FIT_TEXT_H_
#define BFC_CLI_FIT_TEXT_H_

#include <string>

#include "cli/fit_answer.h"
#include "dump/model/history.h"

namespace bfc::cli {

std::string FitText(const History& history, const FitAnswer& answer);

}  // namespace bfc::cli

#endif  // BFC_CLI_FIT_TEXT_H_
