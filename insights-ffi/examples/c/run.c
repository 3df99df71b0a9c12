// Performs a run from C. It prompts for confirmation before it sends the request.
//
//   cc run.c $(pkg-config --cflags --libs insights) -o run
//   ./run '{"sessions": {"since": "30d"}}'

#include <insights.h>
#include <stdio.h>

static int32_t on_preview(void *user_data, const char *preview) {
  FILE *input = user_data;
  fprintf(stderr, "%s\nSend this? [y/N] ", preview);
  return fgetc(input) == 'y' ? INSIGHTS_ANSWER_SEND : INSIGHTS_ANSWER_CANCEL;
}

static void on_progress(void *user_data, const char *progress) {
  (void)user_data;
  fprintf(stderr, "%s\n", progress);
}

int main(int argc, char **argv) {
  if (insights_abi_version() != INSIGHTS_ABI_VERSION) {
    fputs("the ABI version of the library differs from that of insights.h\n", stderr);
    return 1;
  }
  Insights *app = NULL;
  InsightsReply *reply = NULL;
  InsightsResult result = insights_new("{\"license\": \"open\"}", &app, &reply);
  if (result == INSIGHTS_RESULT_OK) {
    insights_reply_free(reply);
    const char *request = argc > 1 ? argv[1] : "{}";
    result = insights_run(app, request, on_preview, on_progress, stdin, NULL, &reply);
  }
  puts(insights_reply_text(reply));
  insights_reply_free(reply);
  insights_free(app);
  return result;
}
