#include "launcher/base/error.h"

int main() {
  agentpen::say("this build cannot launch a pen yet");
  return agentpen::kExitFailure;
}
