-- The write that holds the view's trading calendar.
create or replace temp macro _calendar_write() as $calendar_write
