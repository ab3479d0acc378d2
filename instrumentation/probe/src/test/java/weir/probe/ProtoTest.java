package weir.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class ProtoTest {
  @Test
  void eachFieldNumberIsTheOneInTheSchema() throws Exception {
    String schema = Files.readString(Path.of("report.proto"));
    for (Class<?> message : Proto.class.getDeclaredClasses()) {
      int start = schema.indexOf("message " + message.getSimpleName() + " {");
      String body = schema.substring(start, schema.indexOf("\n}", start));
      for (Field field : message.getDeclaredFields()) {
        String name = field.getName().toLowerCase(Locale.ROOT);
        Matcher declared = Pattern.compile(" " + name + " = (\\d+);").matcher(body);
        assertTrue(declared.find(), field.toString());
        assertEquals(Integer.parseInt(declared.group(1)), field.getInt(null), field.toString());
      }
    }
  }
}
