<?xml version="1.0" encoding="UTF-8"?>
<!-- For a publisher of large messages on Fast DDS: export FASTRTPS_DEFAULT_PROFILES_FILE=THIS_FILE before starting it.
     Its shared memory is 0.5 MB by default, and whatever part of a message does not fit is lost and sent again. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_messages" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
