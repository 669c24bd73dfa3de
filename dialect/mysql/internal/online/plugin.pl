# Has pt-online-schema-change only fill the copy. schemactl shapes the copy beforehand, and swaps it in afterwards.
package pt_online_schema_change_plugin;

use strict;
use POSIX ();

# A later run waits for this lock, so that it removes nothing that the tool is still adding to.
sub new {
    my ($class, %args) = @_;
    my $dbh = $args{cxn}->dbh();
    $dbh->do('DO GET_LOCK(?, 60)', undef, $ENV{SCHEMACTL_TOOL_LOCK});
    $dbh->{Callbacks} = {do => \&hand_over_triggers};
    never_wait_for_rows($dbh) if $dbh->selectrow_array('SELECT VERSION()') =~ /^(?!5\.|.*MariaDB)/;
    return bless {}, $class;
}

# schemactl creates the tool's triggers before the first chunk, since it waits for a table in shorter tries.
sub hand_over_triggers {
    return unless $_[1] =~ /^CREATE TRIGGER `pt_osc_/;
    use bytes;
    print STDERR 'schemactl: trigger ', unpack('H*', $_[1]), "\n";
    undef $_;    # which tells DBI not to run the statement
    return 1;
}

# A chunk that waited for a row could deadlock with a writer, and the server would fail the writer, as the smaller of the two.
# The tool tries a chunk again only after the message of a timeout.
sub never_wait_for_rows {
    my ($dbh) = @_;
    $dbh->{Callbacks}{prepare} = sub { $_[1] =~ s/\bLOCK IN SHARE MODE\b/FOR SHARE NOWAIT/ if $_[1] =~ /^INSERT/; return };
    $dbh->{HandleError} = sub { $_[0] = 'Lock wait timeout exceeded' if $DBI::err == 3572; return 0 };
}

sub wait_at {
    print STDERR "schemactl: $_[0]\n";
    POSIX::_exit(1) unless defined <STDIN>;
}

sub after_create_new_table { wait_at('created') }

sub before_copy_rows { wait_at('copying') }

sub after_copy_rows {
    print STDERR "schemactl: copied\n";
    POSIX::_exit(0);
}

1;
