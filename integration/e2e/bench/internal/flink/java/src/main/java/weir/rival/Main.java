package weir.rival;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Answers each line of standard input with one line, and ends when the input does, as it does when
 * the parent dies. Tabs separate the fields, and times are milliseconds since the epoch.
 *
 * <pre>
 * open  JOB KEY=VALUE...                 begins a job, in place of any of that name
 * scale JOB NOW RUNNING_SINCE VERTEX...  runs one cycle; see {@link Vertex#parse}
 * close JOB
 * </pre>
 *
 * <p>The answer is "error" and a message, or "ok". Once the autoscaler has chosen parallelisms, the
 * "ok" of a cycle is followed by one for each vertex, whether or not they have changed.
 */
public final class Main {
  private final Map<String, Job> jobs = new HashMap<>();

  private Main() {}

  public static void main(String[] args) throws IOException {
    Main main = new Main();
    try (BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        OutputStream answers = new FileOutputStream(FileDescriptor.out)) {
      for (String line = requests.readLine(); line != null; line = requests.readLine()) {
        answers.write((main.answer(line) + "\n").getBytes(UTF_8));
      }
    }
  }

  private String answer(String line) {
    try {
      StringBuilder answer = new StringBuilder("ok");
      for (String field : carryOut(List.of(line.split("\t")))) {
        answer.append('\t').append(field);
      }
      return answer.toString();
    } catch (Exception e) {
      return "error\t" + Objects.toString(e.getMessage(), e.toString()).replaceAll("\\s+", " ");
    }
  }

  private List<String> carryOut(List<String> fields) throws Exception {
    String name = fields.get(1);
    switch (fields.get(0)) {
      case "open" -> jobs.put(name, new Job(Settings.parse(fields.subList(2, fields.size()))));
      case "close" -> jobs.remove(name);
      case "scale" -> {
        Job job = jobs.get(name);
        if (job == null) {
          throw new IllegalArgumentException("there is no job " + name);
        }
        return job.scale(
            instant(fields.get(2)),
            instant(fields.get(3)),
            Vertex.parse(fields.subList(4, fields.size())));
      }
      default -> throw new IllegalArgumentException("there is no command " + fields.get(0));
    }
    return List.of();
  }

  private static Instant instant(String millis) {
    return Instant.ofEpochMilli(Long.parseLong(millis));
  }
}
