import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Runs Hadoop's own test cluster in the current folder. Arguments: the web port, and settings as NAME=VALUE. */
public class Hdfs {
  public static void main(String[] arguments) throws Exception {
    var settings = new Configuration();
    settings.setInt("dfs.ls.limit", 300);
    settings.setInt("dfs.replication", 1);
    settings.setBoolean("dfs.namenode.edits.noeditlogchannelflush", true);
    for (int i = 1; i < arguments.length; ++i) {
      var setting = arguments[i].split("=", 2);
      settings.set(setting[0], setting[1]);
    }
    var cluster =
        new MiniDFSCluster.Builder(settings, new File("data").getAbsoluteFile())
            .nameNodeHttpPort(Integer.parseInt(arguments[0]))
            .build();
    cluster.getFileSystem().setPermission(new Path("/"), new FsPermission((short) 0777));
    new File("ready").createNewFile();
    Thread.currentThread().join();
  }
}
