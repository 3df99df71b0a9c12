// Measures one benchmark case through the C library, and prints its median duration in microseconds.
// Usage: timer CASE RUN_COUNT

#define _POSIX_C_SOURCE 200809L
#include <insights.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MAX_RUN_COUNT 101
#define SESSIONS "{\"since\": \"all\", \"from\": [\"sessions\"]}"

static char payload[4 << 20], response[1 << 20], license_key[1 << 10];

static void read_file(char *buffer, size_t size, const char *path) {
  FILE *file = fopen(path, "r");
  if (file != NULL) {
    buffer[fread(buffer, 1, size - 1, file)] = '\0';
    fclose(file);
  }
}

static int32_t confirm_preview(void *user_data, const char *preview) {
  (void)user_data, (void)preview;
  return INSIGHTS_ANSWER_SEND;
}

static InsightsResult run_case(const Insights *app, const char *case_name, InsightsReply **reply) {
  if (strcmp(case_name, "license") == 0) return insights_verify_license(app, license_key, reply);
  if (strcmp(case_name, "stats") == 0) return insights_stats(app, SESSIONS, reply);
  if (strcmp(case_name, "scan") == 0) return insights_scan(app, SESSIONS, reply);
  if (strcmp(case_name, "breakdown") == 0) {
    return insights_breakdown(
        app, "{\"metric\": \"cost\", \"by\": [\"model\"], \"sessions\": " SESSIONS "}", reply);
  }
  if (strcmp(case_name, "run") == 0) {
    return insights_run(app, "{\"sessions\": " SESSIONS "}", confirm_preview, NULL, NULL, NULL, reply);
  }
  return insights_validate(app, payload, response, reply);
}

static double get_time_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
  const char *issuer = getenv("INSIGHTS_LICENSE_ISSUER");
  int run_count = argc == 3 ? atoi(argv[2]) : 0;
  if (run_count < 1 || run_count > MAX_RUN_COUNT) return 2;
  read_file(payload, sizeof payload, argv[1]);
  read_file(response, sizeof response, "reply");
  read_file(license_key, sizeof license_key, "key");
  char options[128] = "{\"license\": \"open\"}";
  if (issuer != NULL) {
    snprintf(options, sizeof options, "{\"license\": {\"issuer\": \"%s\"}}", issuer);
  }

  Insights *app = NULL;
  InsightsReply *reply = NULL;
  InsightsResult result = insights_new(options, &app, &reply);
  double durations_us[MAX_RUN_COUNT] = {0};
  for (int index = 0; index < run_count && result == INSIGHTS_RESULT_OK; index++) {
    insights_reply_free(reply);
    double start_us = get_time_us();
    result = run_case(app, argv[1], &reply);
    durations_us[index] = get_time_us() - start_us;
  }
  qsort(durations_us, (size_t)run_count, sizeof durations_us[0], compare_doubles);
  if (result == INSIGHTS_RESULT_OK) {
    printf("%f\n", durations_us[run_count / 2]);
  } else {
    puts(insights_reply_text(reply));
  }
  insights_reply_free(reply);
  insights_free(app);
  return result;
}
