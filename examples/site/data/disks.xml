<disks>
  <disk host="login1" mount="/home" used="61"/>
  <disk host="r1n05" mount="/scratch" used="40"/>
</disks>
